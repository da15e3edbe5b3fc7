install_subdir('weft_report', install_dir: 'share/weft/report', exclude_directories: '__pycache__')

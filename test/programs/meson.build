executable('records', 'records.cpp', dependencies: [program_dep, transports_dep])

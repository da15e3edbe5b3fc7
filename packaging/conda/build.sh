#!/usr/bin/env bash
# A prefix of its own lets Weft share an environment with the MPI that other packages depend on.
set -euo pipefail
export CPPFLAGS="$CPPFLAGS $WEFT_EXTRA_FLAGS"

meson setup build-conda --prefix="$PREFIX/lib/weft" --mandir="$PREFIX/share/man" \
  -Dauto_features=enabled -Dtests=disabled -Dpmix=disabled
ninja -C build-conda -j"$CPU_COUNT"
meson install -C build-conda --no-rebuild

mkdir -p "$PREFIX/bin"
ln -sr "$PREFIX"/lib/weft/bin/weft* "$PREFIX/bin"

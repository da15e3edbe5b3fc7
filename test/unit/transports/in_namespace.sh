#!/bin/sh
# Runs a command as root of a new user namespace, with a network of its own.
if ! unshare --map-root-user --net true; then
  echo "this user may not make network namespaces" >&2
  exit 77
fi
# Meson names the emulator of a cross build here.
PATH=$PATH:/usr/sbin exec unshare --map-root-user --net ${MESON_EXE_WRAPPER:+"$MESON_EXE_WRAPPER"} "$@"

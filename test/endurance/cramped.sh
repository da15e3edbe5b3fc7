#!/bin/sh
# cramped.sh small|missing COMMAND...: run by root in new mount, network and UTS namespaces. Leaves
# the command a /dev/shm of 1 MiB or none, loopback, a name that does not resolve, a CPU quota,
# read-only folders but for a very long TMPDIR, and a user who is not in /etc/passwd.
set -eu
ip link set lo up
hostname unresolvable.invalid
if [ "$1" = small ]; then
  mount -t tmpfs -o size=1M none /dev/shm
else
  mount -t tmpfs -o ro,mode=000 none /dev/shm
fi
shift
mount -t tmpfs none /sys/fs/cgroup
echo '100000 100000' >/sys/fs/cgroup/cpu.max
mount -t tmpfs -o ro none /home
mount -t tmpfs none /mnt
long=/mnt/$(printf '%0200d/%0200d/%0200d' 0 0 0)
mkdir -p "$long"
cp -RL "$PREFIX/bin" "$PREFIX/lib" "$PROGRAM" /mnt
chmod -R a+rX /mnt
chmod 1777 "$long"
mount -t tmpfs -o ro none /tmp
cd /mnt
exec setpriv --reuid=54321 --regid=54321 --clear-groups \
  env -i PATH=/mnt/bin:/usr/bin HOME=/home TMPDIR="$long" "$@"

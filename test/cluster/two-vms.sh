#!/bin/bash
# two-vms.sh CMD [ARG...]
# Boots two emulated hosts on Debian's own kernel, hosta (10.78.0.1) and hostb (10.78.0.2), and
# runs CMD on hosta. They have what namespaces cannot give: two NFS clients with a cache each
# (/srv/nfs is version 4.2, /srv/nfs41 is 4.1), an RDMA adapter (soft RoCE), and any number of CPUs
# and NUMA nodes. Emulation says nothing of speed.
# Both see this machine's files outside /dev and /run, and write through only to the current folder.
# They reach each other and nothing else, and end when CMD does.
# Needs root on x86-64, and the packages of tools/packages.txt.
#   SHAPE='-smp 8,sockets=2'   QEMU's options for each host's processors (default: -smp 2)
#   KERNEL=FOLDER              where the kernel is kept (default: ~/.cache/weft/vm-kernel). Its
#                              package is fetched and unpacked there once, and never installed.
# CMD gets $ON_HOST, an ssh stand-in with no input or exit status:  $ON_HOST hostb COMMAND...
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
[ $# -gt 0 ] || { echo "usage: $0 CMD [ARG...]" >&2; exit 2; }
KERNEL=$(realpath -m "${KERNEL:-${XDG_CACHE_HOME:-$HOME/.cache}/weft/vm-kernel}")
export KERNEL PATH=$PATH:/usr/sbin:/sbin

# Makes vmlinuz, lib/modules and, last, initrd in the current folder.
unpack_kernel() {
    local package release
    rm -rf boot lib initrd.d linux-image-*.deb
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends/ && !n++ { print $2 }')
    if [ -z "$package" ] || ! apt-get -qq -o APT::Sandbox::User=root download "$package"; then
        echo "$0 cannot fetch Debian's kernel, linux-image-amd64; try apt-get update" >&2
        exit 1
    fi
    dpkg-deb --fsys-tarfile linux-image-*.deb |
        tar -x --exclude={gpu,media,sound,wireless,ethernet,scsi} ./boot ./lib
    rm linux-image-*.deb
    mv boot/vmlinuz-* vmlinuz
    release=$(basename lib/modules/*)
    depmod -b . "$release"
    mkdir -p initrd.d/{bin,host,top,root}
    modprobe -d . -S "$release" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
        sed -n 's|^insmod .*\(lib/modules/[^ ]*\).*|\1|p' | awk '!seen[$0]++ { print 10 + n++, $0 }' |
        while read -r order module; do cp "$module" "initrd.d/$order.ko"; done
    cp /bin/busybox initrd.d/bin/
    cat > initrd.d/init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /*.ko; do insmod "$module"; done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 root /host
mount -t tmpfs top /top && mkdir /top/upper /top/work
mount -t overlay -o lowerdir=/host,upperdir=/top/upper,workdir=/top/work root /root
exec switch_root /root /bin/bash "$script"
END
    chmod +x initrd.d/init
    (cd initrd.d && find . | cpio --quiet -o -H newc) > initrd.new
    mv initrd.new initrd
}

if [ "$1" != --inside ]; then
    mkdir -p "$KERNEL"
    (cd "$KERNEL"; flock 9; [ -e initrd ] || unpack_kernel) 9> "$KERNEL/lock"
    exec unshare --net --pid --fork --kill-child bash "$here/two-vms.sh" --inside "$@"
fi
shift
[ $$ = 1 ] || { echo "--inside is for this script's own use" >&2; exit 2; }
ip link set lo up
# This path goes on a kernel's command line, so it does not follow TMPDIR.
state=$(mktemp -d /tmp/weft-vms.XXXXXX)
trap 'rm -rf "$state"' EXIT

cat > "$state/on-host" <<'END'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec <> "/dev/tcp/$1/2222" || exit
printf 'cd %q; exec < /dev/null; %s; exit\n' "$PWD" "${*:2}" >&0
exec cat
END
chmod +x "$state/on-host"
{
    declare -p KERNEL PATH state
    printf 'folder=%q\ncommand=(%s)\n' "$PWD" "${*@Q}"
    cat <<'END'
set -e  # The end of this script stops the host.
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev; mount -t tmpfs run /run
mkdir -p /dev/shm /dev/pts /lib/modules /srv/nfs /srv/nfs41 /run/export /run/state "$folder"
mount -t tmpfs shm /dev/shm; mount -t devpts pts /dev/pts; ln -s /proc/self/fd /dev/fd
mount -t 9p -o trans=virtio,msize=512000 folder "$folder"; mount -t 9p -o trans=virtio state /run/state
mount --bind "$KERNEL/lib/modules" /lib/modules
modprobe -a virtio_net crc32_generic rdma_rxe rdma_ucm ib_uverbs nfsd nfsv4
printf '127.0.0.1 localhost\n10.78.0.1 hosta\n10.78.0.2 hostb\n' > /etc/hosts
printf '%s: files\n' passwd group hosts services protocols > /etc/nsswitch.conf
hostname "$name"; ip link set lo up; ip addr add "10.78.0.$number/24" dev eth0
ip link set eth0 mtu 9000 up
rdma link add rxe0 type rxe netdev eth0
# libfabric reads this twice in each process, for seconds, to learn how GPU memory is registered.
mount --bind /dev/null /proc/kallsyms
ulimit -l unlimited
export ON_HOST=$state/on-host HOME=/root
if [ "$name" = hosta ]; then
    mount -t tmpfs export /run/export; mount -t nfsd nfsd /proc/fs/nfsd
    exportfs -o rw,no_root_squash,fsid=0,no_subtree_check 10.78.0.0/24:/run/export
    rpc.mountd -N 3; rpc.nfsd -N 3 -G 10; echo Y > /proc/fs/nfsd/v4_end_grace; : > /run/state/served
fi
until [ -e /run/state/served ]; do sleep 0.2; done
mount -t nfs4 -o vers=4.2 hosta:/ /srv/nfs; mount -t nfs4 -o vers=4.1 hosta:/ /srv/nfs41
socat TCP-LISTEN:2222,fork,reuseaddr EXEC:bash,nofork,stderr &
[ "$name" = hosta ] || wait
cd "$folder"; until "$ON_HOST" hostb true 2> /dev/null; do sleep 0.2; done
set +e
"${command[@]}" < /dev/null 2>&1 | cat > /dev/ttyS1
echo "${PIPESTATUS[0]}" > /run/state/status
echo o > /proc/sysrq-trigger; sleep 60
END
} > "$state/boot"

read -r -d '' -a shape <<< "${SHAPE:--smp 2}" || true
# QEMU translates code anew for each address at which it runs, so addresses must not be random.
# Every clock but the TSC is an emulated device, behind a system call.
options="console=ttyS0 quiet panic=-1 net.ifnames=0 no_timer_check norandmaps tsc=reliable"
options+=" mitigations=off init_on_alloc=0 lsm=yama audit=0 cryptomgr.notests"
boot() { # NAME NUMBER SERVES-THE-LINK OUTPUT
    # With a newer processor, memcpy and the kernel use string instructions, emulated byte by byte.
    # The link is a stream, since RoCE crawls once a packet is dropped.
    # QEMU reads two commas as one that belongs to the value.
    qemu-system-x86_64 -accel tcg -cpu Nehalem "${shape[@]}" -m 2G -nodefaults -display none -no-reboot \
        -serial "file:$state/$1.log" -serial "$4" -kernel "$KERNEL/vmlinuz" -initrd "$KERNEL/initrd" \
        -append "$options name=$1 number=$2 script=$state/boot" \
        -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
        -virtfs "local,path=${PWD//,/,,},mount_tag=folder,security_model=none" \
        -virtfs "local,path=$state,mount_tag=state,security_model=none" \
        -netdev "stream,id=n,server=$3,addr.type=unix,addr.path=$state/link" \
        -device "virtio-net-pci,netdev=n,mac=52:54:00:00:00:0$2,rx_queue_size=1024,romfile="
}
boot hostb 2 on null < /dev/null &
until [ -S "$state/link" ]; do kill -0 $!; sleep 0.1; done
boot hosta 1 off stdio < /dev/null | stdbuf -oL tr -d '\r' &
wait -n || true
[ -e "$state/status" ] || { echo "$0: a host stopped early" >&2; tail -n 30 "$state"/*.log >&2; exit 1; }
exit "$(< "$state/status")"

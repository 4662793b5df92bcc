#!/bin/bash
# Boots Linux on Bochs's Ice Lake processor, with the replay program as its only process.
# Usage: bochs.sh PROGRAM RECORDING FOLDER ISA
set -euo pipefail
program=$(realpath "$1") recording=$(realpath "$2")
mkdir -p "$3"/{root,disc}
cd "$3"

if [ ! -f disc/linux ]; then
  apt-get download "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2 }')"
  dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >linux
  mv linux disc/
  rm linux-image-*.deb
fi

ln -f "$program" root/init
ln -f "$recording" root/recording
(cd root && printf '%s\n' init recording | cpio --quiet -o -H newc) >disc/initrd
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc/
# Bochs's vcvttsd2usi takes 2^63 and above for overflows, which a processor converts.
excused='tests/operations/test_elementwise.py::test_casts[float64]/uint64'
# On these float16 chains, even the avx2 kernels give other results under Bochs than on a processor.
excused+=',tests/nnrt/plan/test_fusion.py::test_random_elementwise_graphs_keep_their_results[float16]/float16'
# Linux does not boot with Bochs 2.7's versions of the features that are cleared here.
cat >disc/isolinux.cfg <<END
default linux initrd=initrd console=ttyS0,115200 quiet mitigations=off cryptomgr.notests \
clearcpuid=xsaves,xsavec,fsrm,pku -- /recording $4 $excused
END
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
cpu: model=corei7_icelake_u, ips=200000000, reset_on_triple_fault=0
memory: guest=1024, host=1024
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.txt
display_library: term
sound: driver=dummy
speaker: enabled=0
log: bochs.log
panic: action=fatal
END
: >console.txt
echo continue >commands # Debian's Bochs starts in its debugger.
TERM=vt100 bochs -q -f bochsrc -rc commands </dev/null >bochs.txt 2>&1 &
bochs=$!
trap 'kill -KILL $bochs 2>/dev/null || true' EXIT

# Linux panics when its first process ends, whether by returning or by a signal.
SECONDS=0
while ! grep -q 'end Kernel panic' console.txt && kill -0 $bochs && ((SECONDS < 3600)); do
  sleep 1
done
if grep -qE '^(PASSED|FAILED)' console.txt; then
  grep -v '^\[' console.txt
else
  cat console.txt bochs.txt
fi
grep -q '^PASSED' console.txt

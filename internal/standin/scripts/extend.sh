# Reads a Debian system as a tar stream, and writes layer.tar.gz: what $PACKAGES, $ENTRYPOINT and $SETUP add to it.
#
# Packages are unpacked and not installed. That is many times quicker, and their
# scripts would only make users and databases that the official images lack.
mkdir -p root debs lists/partial
tar -x --numeric-owner -C root
touch unchanged

if [[ $PACKAGES ]]; then
  export APT_CONFIG=$PWD/apt.conf
  cat >apt.conf <<END
Dir "$PWD/root";
Dir::State::status "$PWD/root/var/lib/dpkg/status";
Dir::State::lists "$PWD/lists";
Dir::Cache "$PWD";
APT::Install-Recommends false;
APT::Sandbox::User root;
Acquire::Languages none;
Acquire::Retries 3;
END
  apt-get update -qq --error-on=any
  # LLVM serves only Postgres's JIT, and is larger than all the rest.
  lacking=$(apt-get install --simulate $PACKAGES | awk '$1 == "Inst" && $2 !~ /^lib(llvm|z3)/ { print $2 }')
  (cd debs && apt-get download -qq $lacking)
  for deb in debs/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
  done
  chroot root /sbin/ldconfig
fi
if [[ $ENTRYPOINT ]]; then
  echo "$ENTRYPOINT" >root/usr/local/bin/docker-entrypoint.sh
  chmod 755 root/usr/local/bin/docker-entrypoint.sh
fi
chroot root /usr/bin/env -i PATH=/usr/sbin:/usr/bin sh -ec "$SETUP"

cd root
find . -mindepth 1 -cnewer ../unchanged -printf '%P\0' | tar -c --numeric-owner --no-recursion --null -T - | gzip -1 >../layer.tar.gz

# Writes layer.tar.gz: a small Debian 13 with $PACKAGES, from the machine's own mirror.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io --include="$PACKAGES" trixie - $mirror | gzip -1 >layer.tar.gz

package harness

import (
	"path"
	"slices"
)

// Pack is how a harness's files are put together: from downloads, of which nothing is run.
type Pack struct {
	Version string
	Sources []Source
	// Launcher is the text of the program, if no source has it.
	Launcher string
}

// Source is a .tgz, .tar.gz or .conda archive, and what a pack takes from it.
type Source struct {
	Arch string // as Go names it, or "" for any
	// URL starts with https://, or is npm:PATH or conda:PATH for a file in a registry.
	URL string
	// Integrity is sha512-BASE64 as npm has it, or sha256:HEX or sha512:HEX.
	Integrity string
	// From is a file or folder of the archive, or "" for all of it, and To its path in the pack.
	From, To string
	// Only, unless it is empty, has patterns for the paths under From that are taken.
	Only []string
}

// For returns the pack with only the sources for an architecture.
func (p Pack) For(arch string) Pack {
	p.Sources = slices.DeleteFunc(slices.Clone(p.Sources), func(s Source) bool { return s.Arch != "" && s.Arch != arch })
	return p
}

// npm is the address of a package's archive.
func npm(name, version string) string {
	return "npm:" + name + "/-/" + path.Base(name) + "-" + version + ".tgz"
}

// nodeModule is a package where Node looks for it.
func nodeModule(name, version, integrity string) Source {
	return Source{URL: npm(name, version), Integrity: integrity, From: "package", To: "node_modules/" + name}
}

// node is Node.js 22.22.3 at node/bin/node, which is on nobody's PATH. For amd64
// it is conda-forge's build, which finds its libraries by their place beside it.
func node() []Source {
	conda := func(file, sha256 string, only ...string) Source {
		return Source{Arch: "amd64", URL: "conda:conda-forge/linux-64/" + file + ".conda", Integrity: "sha256:" + sha256, To: "node", Only: only}
	}
	return []Source{
		conda("nodejs-22.22.3-h273caaf_0", "9516dbc3101c01d319286f4d8c51623b9ff7484614aafa66edcb35eccfef0b85", "bin/node", "lib/libnode.so.*"),
		conda("icu-78.3-py310h44b86e0_2", "9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432", "lib/libicudata.so.*", "lib/libicui18n.so.*", "lib/libicuuc.so.*"),
		conda("libgcc-16.2.0-ha9f2e26_7", "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea", "lib/libgcc_s.so.*"),
		conda("libstdcxx-16.2.0-h934c35e_7", "fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745", "lib/libstdc++.so.*"),
		conda("libuv-1.52.1-h280c20c_1", "67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6", "lib/libuv.so.*"),
		conda("libzlib-1.3.2-h25fd6f3_3", "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736", "lib/libz.so.*"),
		conda("openssl-3.6.5-h781a0a9_0", "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c", "lib/libcrypto.so.*", "lib/libssl.so.*"),
		{
			Arch: "arm64", URL: "https://nodejs.org/dist/v22.22.3/node-v22.22.3-linux-arm64.tar.gz",
			Integrity: "sha256:cc8bc82b2dd0b595c3b95a4c3c9c8c350907cff011afbdee3d1379e812e1e3e3",
			From:      "node-v22.22.3-linux-arm64", To: "node", Only: []string{"bin/node", "LICENSE"},
		},
	}
}

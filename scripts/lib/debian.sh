# shellcheck shell=bash
# Sourced by the scripts: packages of any Debian release and architecture, through an apt state of
# their own, so that the machine's sources and dpkg architectures stay as they are.

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# $DEBIAN_MIRROR, or the mirror in the machine's apt sources. Prints nothing if there is neither.
debian_mirror() {
    if [[ -n ${DEBIAN_MIRROR:-} ]]; then
        echo "$DEBIAN_MIRROR"
        return
    fi
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

# private_apt STATE PROGRAM ARGUMENT...
private_apt() {
    local state=$1 program=$2
    shift 2
    "$program" -c "$state/apt.conf" "$@"
}

# private_apt_create STATE RELEASE ARCHITECTURE
private_apt_create() {
    local state=$1 release=$2 architecture=$3 mirror
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || die "apt's sources name no Debian mirror: set DEBIAN_MIRROR to one's URL"
    mkdir -p "$state"/{lists/partial,cache/archives/partial,empty}
    touch "$state/status"
    echo "deb [signed-by=$DEBIAN_KEYRING] $mirror $release main" >"$state/sources.list"
    cat >"$state/apt.conf" <<CONFIGURATION
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Etc::sourcelist "$state/sources.list";
Dir::Etc::sourceparts "$state/empty";
Dir::Etc::preferencesparts "$state/empty";
Dir::State::lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
Dir::Cache::archives "archives/";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "srcpkgcache.bin";
CONFIGURATION
    private_apt "$state" apt-get -qq --error-on=any update
}

# private_apt_unpack STATE FOLDER PACKAGE...: their files, without dependencies or scripts.
private_apt_unpack() {
    local state=$1 folder=$2 downloads package
    shift 2
    downloads=$(mktemp -d "$state/downloads.XXXXXX")
    (cd "$downloads" && private_apt "$state" apt-get -qq download "$@")
    mkdir -p "$folder"
    for package in "$downloads"/*.deb; do
        dpkg-deb --extract "$package" "$folder"
    done
}

# private_apt_unpack_all STATE FOLDER PACKAGE...: the same, with all that they depend on.
private_apt_unpack_all() {
    local state=$1 folder=$2 packages
    shift 2
    mapfile -t packages < <(private_apt "$state" apt-get --simulate --no-install-recommends \
        install "$@" | awk '$1 == "Inst" { print $2 }')
    private_apt_unpack "$state" "$folder" "${packages[@]}"
}

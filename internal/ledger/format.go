package ledger

import (
	"fmt"
	"slices"
	"strings"
)

const (
	formatVersion = 1
	versionLine   = "signalbox ledger %d\n" // the same in every version
	routerLine    = "router %q\n"
)

// formatText returns the content of the format file.
func formatText(routerID string) string {
	text := fmt.Sprintf(versionLine+routerLine, formatVersion, routerID)
	return fmt.Sprintf("%scrc32c %08x\n", text, checksum([]byte(text)))
}

// checkFormat checks that a format file is of this version and this router.
func checkFormat(text, routerID string) error {
	var version int
	var owner string
	_, _ = fmt.Sscanf(text, versionLine+routerLine, &version, &owner) // judged by what it found
	switch {
	case version > formatVersion:
		return fmt.Errorf("%w: the ledger has version %d, and this release reads up to %d; "+
			"run the release that wrote it, or a later one", ErrNewerFormat, version, formatVersion)
	case text != formatText(owner):
		return damagedf("%s is not as it was written", formatName)
	case owner != routerID:
		return fmt.Errorf("%w: the ids of its tasks hold the router id %q, not %q; "+
			"set id = %[2]q, or give this router another data_dir", ErrOtherRouter, owner, routerID)
	}
	return nil
}

// holdsLedger reports whether the folder holds a ledger. False means that one may be created in it.
func (f folder) holdsLedger() (bool, error) {
	names, err := f.fs.List(f.dir)
	switch {
	case err != nil:
		return false, err
	case slices.Contains(names, formatName):
		return true, nil
	case slices.Contains(names, formatName+draftSuffix):
		return false, nil // its creation was cut short
	case slices.Contains(names, sealName):
		return false, damagedf("%s is missing", formatName)
	}
	slices.Sort(names)
	for _, name := range names {
		// The root of a volume has lost+found, and often the dot files of some tool.
		if name != lockName && name != "lost+found" && !strings.HasPrefix(name, ".") {
			return false, fmt.Errorf("%w: it holds %q; set data_dir to an empty or new folder", ErrNotLedger, name)
		}
	}
	return false, nil
}

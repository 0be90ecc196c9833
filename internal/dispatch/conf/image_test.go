package conf

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func imageWith(variables map[string]string) Image {
	return ImageFrom(func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
}

func TestImageTakesTheTextItself(t *testing.T) {
	for format, text := range map[string]string{
		"":     "router {\nid: r-${HOSTNAME}\n# ${COMMENT}\nmetadata: ${user} ${UNSET}\n}",
		"json": "[[\"router\", {\"id\": \"r-${HOSTNAME}\",\n\n\n\"metadata\": \"${user} ${UNSET}\"}]]",
	} {
		image := imageWith(map[string]string{configVariable: text, typeVariable: format, "HOSTNAME": "pod", "user": "root"})
		result, err := image.Translate(Options{})
		require.NoError(t, err)
		assert.Equal(t, "r-pod", result.Config.Router.ID)
		assert.Equal(t, "${user} ${UNSET}", result.Config.Router.Labels["metadata"])
		assert.Equal(t, "$QDROUTERD_CONF:4: ${UNSET} stays as it is, since that variable is not set", joined(result.Warnings))
	}
}

func TestImageJoinsFilesAndFolders(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a colon separates the paths")
	}
	folder, first := t.TempDir(), writeFile(t, t.TempDir(), "first", "router {\nsaslConfigDir: absent\n}\nlistener {\nport: 1\n}")
	writeFile(t, folder, "b", "listener {\nport: 3\n}")
	writeFile(t, folder, "a", "listener {\nport: 2\n}")
	writeFile(t, folder, ".hidden", "nonsense")
	require.NoError(t, os.Mkdir(filepath.Join(folder, "inner"), 0o700))

	result, err := imageWith(map[string]string{configVariable: first + ":" + folder}).Translate(Options{})
	require.NoError(t, err)
	var ports []string
	for _, l := range result.Config.Listeners {
		ports = append(ports, l.Listen)
	}
	assert.Equal(t, []string{":1", ":2", ":3"}, ports)

	_, err = imageWith(map[string]string{configVariable: first + "," + first + "-absent"}).Translate(Options{})
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = imageWith(map[string]string{configVariable: t.TempDir()}).Translate(Options{})
	assert.ErrorContains(t, err, "there is no file in")
	_, err = imageWith(map[string]string{configVariable: first, typeVariable: "yaml"}).Translate(Options{})
	assert.ErrorContains(t, err, `QDROUTERD_CONF_TYPE is "yaml"`)
}

func TestImageMakesUsersOfAFolder(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "guest", "sesame\n")
	image := imageWith(map[string]string{passwordsVariable: folder, realmVariable: "shop"})
	users, err := image.Users()
	require.NoError(t, err)
	require.Len(t, users, 3)
	assert.Equal(t, []string{"anonymous", "*", "guest@shop"}, []string{users[0].Name, users[1].Name, users[2].Name})
	assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(users[2].PasswordHash), []byte("sesame")))

	again, err := image.Users()
	require.NoError(t, err)
	assert.Equal(t, users[2].PasswordHash, again[2].PasswordHash, "a new hash would have a reload close the user's connections")
}

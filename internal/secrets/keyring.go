package secrets

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	system "github.com/zalando/go-keyring"
)

// KeyringVariable keeps agentpkg away from the system's keyring when it is "off".
const KeyringVariable = "AGENTPKG_KEYRING"

const (
	service = "agentpkg"
	// keyringPatience leaves time to type the password that unlocks it.
	keyringPatience = 20 * time.Second
)

type keyring interface {
	get(account string) (value string, found bool, err error)
	set(account, value string) error
	remove(account string) error
}

type systemKeyring struct{ getenv func(string) string }

func (k systemKeyring) get(account string) (string, bool, error) {
	value, err := k.ask(true, func() (string, error) { return system.Get(service, account) })
	if errors.Is(err, system.ErrNotFound) {
		return "", false, nil
	}
	return value, err == nil, err
}

func (k systemKeyring) set(account, value string) error {
	_, err := k.ask(false, func() (string, error) { return "", system.Set(service, account, value) })
	return err
}

func (k systemKeyring) remove(account string) error {
	_, err := k.ask(true, func() (string, error) { return "", system.Delete(service, account) })
	return err
}

// ask runs one operation, unless there is no keyring or it does not answer.
// Known says that the keyring has been used before.
func (k systemKeyring) ask(known bool, operation func() (string, error)) (string, error) {
	if k.getenv(KeyringVariable) == "off" {
		return "", fmt.Errorf("`%s` is `off`", KeyringVariable)
	}
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && !k.hasSessionBus(known) {
		return "", errors.New("there is no desktop session")
	}
	type answer struct {
		value string
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		value, err := operation()
		answers <- answer{value, err}
	}()
	select {
	case a := <-answers:
		return a.value, a.err
	case <-time.After(keyringPatience):
		return "", fmt.Errorf("it gave no answer in %s", keyringPatience)
	}
}

// hasSessionBus reports whether D-Bus is running. Where it is not, the library
// would launch one, and leave it behind.
func (k systemKeyring) hasSessionBus(known bool) bool {
	if address := k.getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" || !known {
		return address != "" && !strings.HasPrefix(address, "autolaunch:")
	}
	// An agent that starts us with a bare environment still has the user's bus.
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

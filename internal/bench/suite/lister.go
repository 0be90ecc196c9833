package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime/debug"
	"strconv"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// A lister reads all addresses of a router, and returns how many there are.
type lister func(ctx context.Context, p *routerProcess) (int, error)

// attribute occurs once in the JSON of each address. Counting it spares this
// process the decoding, which would delay the messages that it times.
var attribute = []byte(`"address":`)

func listByAPI(ctx context.Context, p *routerProcess) (n int, _ error) {
	var page bytes.Buffer
	for after := new(int64); after != nil; {
		page.Reset()
		if err := p.get(ctx, fmt.Sprint("/api/v1/addresses?count=1000&after=", *after), &page); err != nil {
			return n, err
		}
		n += bytes.Count(page.Bytes(), attribute)
		next := page.Bytes()[bytes.LastIndexByte(page.Bytes(), ':')+1:] // the last field
		if err := json.Unmarshal(bytes.TrimRight(next, "}\n"), &after); err != nil {
			return n, err
		}
	}
	return n, nil
}

// listByManagement runs [beLister] in a process of its own, for the same reason.
func listByManagement(ctx context.Context, p *routerProcess) (int, error) {
	command, err := helperCommand(listerRole, p.address)
	if err != nil {
		return 0, err
	}
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("listing: %w: %s", err, out)
	}
	return strconv.Atoi(string(bytes.TrimSpace(out)))
}

// beLister asks and decodes as "signalbox stat addresses" does, and prints no table but their number.
func beLister(ctx context.Context, hostPort string) error {
	debug.SetGCPercent(1000) // a small heap would be collected hundreds of times, on the CPUs of the router
	return manage(ctx, &routerProcess{address: hostPort}, func(m *client.Manager) error {
		n := 0
		for _, err := range m.Query(ctx, management.AddressType) {
			if n++; err != nil {
				return err
			}
		}
		_, err := fmt.Println(n)
		return err
	})
}

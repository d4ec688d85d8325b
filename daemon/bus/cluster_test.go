package bus

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// posingAs relays to a real server, and changes the version in its greeting.
func posingAs(t *testing.T, version, serverAddress string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", serverAddress)
		if err != nil {
			return
		}
		defer upstream.Close()
		answers := bufio.NewReader(upstream)
		greeting, _ := answers.ReadString('\n')
		greeting = strings.Replace(greeting, `"version":"`+server.VERSION, `"version":"`+version, 1)
		go func() { _, _ = io.Copy(client, io.MultiReader(strings.NewReader(greeting), answers)) }()
		_, _ = io.Copy(upstream, client)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func TestAnOldServerIsRefused(t *testing.T) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, MaxPayload: maxPayload, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	defer s.Shutdown()
	if !s.ReadyForConnections(10 * time.Second) {
		t.Fatal("NATS did not start")
	}
	accepted := map[string]bool{"2.9.25": false, "2.12.0": false, "2.15.3": true, "2.16.0-RC.1": true, "3.0.0": true}
	for version, isAccepted := range accepted {
		cluster := &Cluster{URLs: []string{posingAs(t, version, s.Addr().String())}}
		b, err := JoinAsOwner(cluster, slog.New(slog.DiscardHandler))
		if err == nil {
			b.Stop()
		}
		asksForUpgrade := err != nil && strings.Contains(err.Error(), "upgrade every server to 2.15.3")
		if isAccepted && err != nil {
			t.Errorf("version %s is refused: %v", version, err)
		}
		if !isAccepted && !asksForUpgrade {
			t.Errorf("version %s gives %v, want advice to upgrade", version, err)
		}
	}
}

package daemon

import (
	"net"
	"testing"
)

func TestALinkNamesAnAddressThatABrowserCanOpen(t *testing.T) {
	for ip, want := range map[string]string{
		"0.0.0.0":   "http://127.0.0.1:7730",
		"::":        "http://127.0.0.1:7730",
		"::1":       "http://[::1]:7730",
		"192.0.2.1": "http://192.0.2.1:7730",
	} {
		if got := urlOf(&net.TCPAddr{IP: net.ParseIP(ip), Port: 7730}); got != want {
			t.Errorf("%s gives %s, want %s", ip, got, want)
		}
	}
}

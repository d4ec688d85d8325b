package decode

import (
	"regexp"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

var addressInText = regexp.MustCompile(`[0-9a-fA-F]{40,}`)

// findBlocked notes each blocked address in a message, whether it is typed as an address, a number, bytes or text.
func findBlocked(r *protocol.Reader, message abi.Value) {
	blocked := r.Policy.AllBlocked()
	if len(blocked) == 0 {
		return
	}
	search := blockedSearch{wanted: map[common.Address]bool{}}
	for _, address := range blocked {
		// Any padding would pass for the zero address.
		search.wanted[address] = address != common.Address{}
	}
	search.inValue(message)
	r.Meaning.NamesBlocked = append(r.Meaning.NamesBlocked, search.found...)
}

type blockedSearch struct {
	wanted map[common.Address]bool
	found  []common.Address
}

func (s *blockedSearch) inValue(v abi.Value) {
	s.inBytes(v.Bytes())
	if v.Kind() == abi.String {
		for _, digits := range addressInText.FindAllString(v.Text(), -1) {
			s.inBytes(common.FromHex(digits))
		}
	}
	for _, item := range v.Items() {
		s.inValue(item)
	}
}

func (s *blockedSearch) inBytes(data []byte) {
	for ; len(data) >= common.AddressLength; data = data[1:] {
		if address := common.Address(data); s.wanted[address] {
			s.found = append(s.found, address)
			delete(s.wanted, address)
		}
	}
}

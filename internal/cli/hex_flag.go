package cli

import (
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// hexFlag fills an address or a hash.
type hexFlag struct {
	kind string
	into []byte
}

func (flag hexFlag) Type() string { return flag.kind }

func (flag hexFlag) String() string {
	if len(common.TrimLeftZeroes(flag.into)) == 0 {
		return ""
	}
	return hexutil.Encode(flag.into)
}

func (flag hexFlag) Set(text string) error {
	if hexutil.UnmarshalFixedText(flag.kind, []byte(strings.TrimSpace(text)), flag.into) != nil {
		return fmt.Errorf("it must be 0x and %d hex digits", 2*len(flag.into))
	}
	return nil
}

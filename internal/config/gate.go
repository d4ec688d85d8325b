package config

import "time"

const (
	// defaultHold ends before viem's time-out of 10 seconds, the shortest among common clients, so that each reads why it was stopped.
	defaultHold = 8 * time.Second
	maxHold     = 10 * time.Minute
)

type gateFile struct {
	Enabled bool
	Hold    text
}

func (f gateFile) hold() (time.Duration, error) {
	switch f.Hold.value {
	case "":
		return defaultHold, nil
	case "off":
		return 0, nil
	}
	hold, err := time.ParseDuration(f.Hold.value)
	if err != nil || hold < 0 || hold > maxHold {
		return 0, f.Hold.errorf("gate.hold: it must be off, or a time of at most 10m, such as 40s")
	}
	return hold, nil
}

package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
)

// app holds the flags that commands share.
type app struct {
	home, config string
	url, token   string
	json, csv    bool
}

func (a *app) addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

// withGuard makes a command that works through a guard: the one at --url, or
// else that of the home, where it acts in the given role.
func (a *app) withGuard(cmd *cobra.Command, role home.Role, run func(*cobra.Command, *client.Conn, []string) error) *cobra.Command {
	cmd.Flags().StringVar(&a.url, "url", "", "use the daemon at this URL, and no home ($CLEARWATCH_URL)")
	cmd.Flags().StringVar(&a.token, "token", "", "the token to present ($CLEARWATCH_TOKEN, which other users cannot see)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		token := strings.TrimSpace(cmp.Or(a.token, os.Getenv("CLEARWATCH_TOKEN")))
		if url := a.daemonURL(); url != "" {
			if token == "" {
				return fmt.Errorf("--url needs a token: put the content of the daemon's %s.token in CLEARWATCH_TOKEN", role)
			}
			return run(cmd, &client.Conn{URL: url, Token: token}, args)
		}
		guest, err := a.newGuest(cmd, role)
		if err != nil {
			return err
		}
		// An operator's shell may hold an agent's token, so in its own home only the flag takes the place of the operator's.
		if role != home.Operator || a.token != "" {
			guest.Token = token
		}
		err = run(cmd, guest.Client(), args)
		return cmp.Or(err, guest.Close())
	}
	return cmd
}

// newGuest prepares access to the guard of the home.
func (a *app) newGuest(cmd *cobra.Command, role home.Role) (*daemon.LocalClient, error) {
	homeDir, err := a.openHome()
	if err != nil {
		return nil, err
	}
	guest := &daemon.LocalClient{
		Home:   homeDir,
		Role:   role,
		Log:    logger(cmd, slog.LevelWarn),
		Config: func() (*config.Config, error) { return a.loadConfig(homeDir) },
	}
	if given := a.givenConfig(); given != "" {
		guest.ConfigPath, err = filepath.Abs(given)
		if err != nil {
			return nil, err
		}
	}
	return guest, nil
}

// daemonURL is empty unless the user has named a daemon to use in place of the home.
func (a *app) daemonURL() string { return cmp.Or(a.url, os.Getenv("CLEARWATCH_URL")) }

func (a *app) openHome() (home.Home, error) {
	return home.Open(cmp.Or(a.home, os.Getenv("CLEARWATCH_HOME")))
}

func (a *app) givenConfig() string { return cmp.Or(a.config, os.Getenv("CLEARWATCH_CONFIG")) }

// loadConfig is for every command but run. Unless told otherwise, they keep to the daemon's config.
func (a *app) loadConfig(homeDir home.Home) (*config.Config, error) {
	remembered, err := homeDir.RememberedConfig()
	if err != nil {
		return nil, err
	}
	return config.Load(cmp.Or(a.givenConfig(), remembered, homeDir.ConfigPath()))
}

func (a *app) openHomeAndConfig() (home.Home, *config.Config, error) {
	homeDir, err := a.openHome()
	if err != nil {
		return "", nil, err
	}
	cfg, err := a.loadConfig(homeDir)
	return homeDir, cfg, err
}

func logger(cmd *cobra.Command, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
}

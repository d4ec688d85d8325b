package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/daemon/bus"
)

type natsFile struct {
	Listen          text
	URL             texts
	Login           loginFile `yaml:",inline"`
	Intents, Events loginFile
	TLS             struct{ CA, Cert, Key text }
	Replicas        text
}

type loginFile struct{ Creds, User, Password text }

// settings returns where the embedded server listens, or else the cluster that takes its place.
func (f natsFile) settings() (listen string, c *bus.Cluster, err error) {
	if f.URL == nil {
		if stray := cmp.Or(f.Login.first(), f.Intents.first(), f.Events.first(), f.TLS.CA, f.TLS.Cert, f.TLS.Key, f.Replicas); stray.line != 0 {
			return "", nil, stray.errorf("nats: logins, tls and replicas are for a cluster, and would have no effect; add nats.url, or remove them")
		}
		listen, err = listenAddress(f.Listen, "127.0.0.1:4222")
		return listen, nil, err
	}
	if f.Listen.value != "" {
		return "", nil, f.Listen.errorf("nats.listen: with nats.url there is no embedded server; remove one of the two")
	}
	if (f.TLS.Cert.value == "") != (f.TLS.Key.value == "") {
		return "", nil, cmp.Or(f.TLS.Cert, f.TLS.Key).errorf("nats.tls: give both cert and key, or neither")
	}
	c = &bus.Cluster{CA: f.TLS.CA.value, Cert: f.TLS.Cert.value, Key: f.TLS.Key.value}
	var errs [5]error
	c.URLs, errs[0] = f.servers()
	c.Replicas, errs[1] = f.replicas(len(c.URLs))
	c.Stages, errs[2] = f.Login.login("nats")
	c.Intents, errs[3] = f.Intents.login("nats.intents")
	c.Events, errs[4] = f.Events.login("nats.events")
	return "", c, cmp.Or(errs[:]...)
}

// servers also takes URLs with commas between them, as NATS's own tools do.
func (f natsFile) servers() (urls []string, _ error) {
	for _, given := range f.URL {
		for address := range strings.SplitSeq(given.value, ",") {
			u, err := url.Parse(strings.TrimSpace(address))
			if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls"}, u.Scheme) {
				return nil, given.errorf("nats.url: each must start with tls:// or nats://, and name a host")
			}
			if u.User != nil { // it would take the place of every login
				return nil, given.errorf("nats.url: it holds a login; move that to nats.user and nats.password")
			}
			urls = append(urls, u.String())
		}
	}
	if len(urls) == 0 {
		return nil, text{}.errorf("nats.url: it is empty; give it a value, or leave the key out")
	}
	return urls, nil
}

func (f natsFile) replicas(servers int) (int, error) {
	switch n, _ := strconv.Atoi(f.Replicas.value); {
	case n >= 1 && n <= 5:
		return n, nil
	case f.Replicas.value != "":
		return 0, f.Replicas.errorf("nats.replicas: it must be a number from 1 to 5")
	case servers >= 3:
		return 3, nil
	default:
		return 1, nil
	}
}

func (f loginFile) first() text { return cmp.Or(f.Creds, f.User, f.Password) }

func (f loginFile) login(key string) (bus.Login, error) {
	login := bus.Login{Creds: f.Creds.value, User: f.User.value, Password: f.Password.value}
	if (login.User == "") != (login.Password == "") || login.User != "" && login.Creds != "" {
		return login, f.first().errorf("%s: give either creds, or both user and password", key)
	}
	return login, nil
}

// resolveCluster takes relative paths to start from the config file's folder.
func resolveCluster(c *bus.Cluster, folder string) {
	for _, path := range []*string{&c.CA, &c.Cert, &c.Key, &c.Stages.Creds, &c.Intents.Creds, &c.Events.Creds} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
}

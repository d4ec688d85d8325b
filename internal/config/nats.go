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
func (f natsFile) settings() (listen string, cluster *bus.Cluster, err error) {
	if f.URL == nil {
		clusterSetting := cmp.Or(f.Login.first(), f.Intents.first(), f.Events.first(), f.TLS.CA, f.TLS.Cert, f.TLS.Key, f.Replicas)
		if clusterSetting.line != 0 {
			return "", nil, clusterSetting.errorf("nats: logins, tls and replicas are for a cluster, and would have no effect; " +
				"add nats.url, or remove them")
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
	cluster = &bus.Cluster{CA: f.TLS.CA.value, Cert: f.TLS.Cert.value, Key: f.TLS.Key.value}
	var urlErr, replicasErr, stagesErr, intentsErr, eventsErr error
	cluster.URLs, urlErr = f.servers()
	cluster.Replicas, replicasErr = f.replicas(len(cluster.URLs))
	cluster.Stages, stagesErr = f.Login.login("nats")
	cluster.Intents, intentsErr = f.Intents.login("nats.intents")
	cluster.Events, eventsErr = f.Events.login("nats.events")
	return "", cluster, cmp.Or(urlErr, replicasErr, stagesErr, intentsErr, eventsErr)
}

// servers also takes URLs with commas between them, as NATS's own tools do.
func (f natsFile) servers() ([]string, error) {
	var urls []string
	for _, given := range f.URL {
		for address := range strings.SplitSeq(given.value, ",") {
			parsed, err := url.Parse(strings.TrimSpace(address))
			if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls"}, parsed.Scheme) {
				return nil, given.errorf("nats.url: each must start with tls:// or nats://, and name a host")
			}
			// A login in a URL would take the place of every other login.
			if parsed.User != nil {
				return nil, given.errorf("nats.url: it holds a login; move that to nats.user and nats.password")
			}
			urls = append(urls, parsed.String())
		}
	}
	if len(urls) == 0 {
		return nil, text{}.errorf("nats.url: it is empty; give it a value, or leave the key out")
	}
	return urls, nil
}

func (f natsFile) replicas(servers int) (int, error) {
	count, _ := strconv.Atoi(f.Replicas.value)
	switch {
	case count >= 1 && count <= 5:
		return count, nil
	case f.Replicas.value != "":
		return 0, f.Replicas.errorf("nats.replicas: it must be a number from 1 to 5")
	case servers >= 3:
		return 3, nil
	default:
		return 1, nil
	}
}

// first returns the first of the login's values that the file gives, so that an error can name its line.
func (f loginFile) first() text { return cmp.Or(f.Creds, f.User, f.Password) }

func (f loginFile) login(key string) (bus.Login, error) {
	login := bus.Login{Creds: f.Creds.value, User: f.User.value, Password: f.Password.value}
	isIncomplete := (login.User == "") != (login.Password == "")
	hasBothKinds := login.User != "" && login.Creds != ""
	if isIncomplete || hasBothKinds {
		return login, f.first().errorf("%s: give either creds, or both user and password", key)
	}
	return login, nil
}

// resolveClusterPaths makes relative paths start from the config file's folder.
func resolveClusterPaths(cluster *bus.Cluster, folder string) {
	paths := []*string{&cluster.CA, &cluster.Cert, &cluster.Key, &cluster.Stages.Creds, &cluster.Intents.Creds, &cluster.Events.Creds}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
}

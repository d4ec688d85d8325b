package registry

import (
	"strings"
)

// registry returns the files without the folder that GitHub wraps them in. Of a
// checkout it keeps three folders; of any other source, everything.
func (c *collector) registry() map[string][]byte {
	wrapper := c.wrapper()
	all := map[string][]byte{}
	checkout := map[string][]byte{}
	isCheckout := false
	for name, data := range c.files {
		name = strings.TrimPrefix(name, wrapper)
		all[name] = data
		if top := topFolder(name); top == "registry/" || top == "ercs/" || top == "auditors/" {
			checkout[name] = data
			isCheckout = isCheckout || top == "registry/"
		}
	}
	if isCheckout {
		return checkout
	}
	return all
}

// kaiSign returns the files below the metadata folder, or all of them if the
// source is that folder itself.
func (c *collector) kaiSign() map[string][]byte {
	wrapper := c.wrapper()
	all := map[string][]byte{}
	published := map[string][]byte{}
	for name, data := range c.files {
		name = strings.TrimPrefix(name, wrapper)
		all[name] = data
		if below, ok := strings.CutPrefix(name, "metadata/"); ok {
			published[below] = data
		}
	}
	if len(published) > 0 {
		return published
	}
	return all
}

// wrapper returns the one folder that holds every file, unless it is a
// checkout's own "registry".
func (c *collector) wrapper() (folder string) {
	wrapsCheckout := false
	for name := range c.files {
		top := topFolder(name)
		if top == "" || folder != "" && top != folder {
			return ""
		}
		folder = top
		wrapsCheckout = wrapsCheckout || topFolder(name[len(top):]) == "registry/"
	}
	if folder == "registry/" && !wrapsCheckout {
		return ""
	}
	return folder
}

// topFolder returns a path up to and with its first slash.
func topFolder(name string) string { return name[:strings.Index(name, "/")+1] }

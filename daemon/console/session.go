package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/lru"

	"github.com/clearwatch/clearwatch/internal/request"
)

// SessionHeader carries a session's key, which the page's script keeps in the browser's storage.
//
// A cookie will not do: a browser sends it to every port of a host, an agent's own server included.
// Storage is kept apart by port. No other page can set this header either, so forms need no token.
const SessionHeader = "Clearwatch-Session"

const (
	signInPath = "/login"

	linkLifetime    = 15 * time.Minute
	sessionLifetime = 12 * time.Hour
	// cacheSize bounds the links that are kept, and also the sessions.
	cacheSize = 64
	formsKept = 16
	// maxFormBytes has room for a request at its limit, in a form's encoding.
	maxFormBytes = 3*request.MaxBytes + 1024
)

var (
	errSignedOut = errors.New("you are not signed in")
	errUsedLink  = errors.New("that link has been used, or is over 15 minutes old")
)

// sessions live in memory, so a restart signs everyone out. The zero value is ready for use.
type sessions struct {
	once  sync.Once
	links *lru.Cache[string, time.Time] // the expiry of each link, by its code
	live  *lru.Cache[string, *session]
}

type session struct {
	key     string
	expires time.Time
	// typed has what was typed into the preflight page for each of the last few requests, by the request's digest.
	typed *lru.Cache[common.Hash, url.Values]
}

func (s *sessions) makeCaches() {
	s.links = lru.NewCache[string, time.Time](cacheSize)
	s.live = lru.NewCache[string, *session](cacheSize)
}

// newLink returns the code of a link.
func (s *sessions) newLink() string {
	s.once.Do(s.makeCaches)
	code := rand.Text()
	s.links.Add(code, time.Now().Add(linkLifetime))
	return code
}

// useLink reports whether a link's code is good, which it is only once.
func (s *sessions) useLink(code string) bool {
	s.once.Do(s.makeCaches)
	expires, _ := s.links.Peek(code)
	wasUnused := s.links.Remove(code)
	return wasUnused && time.Now().Before(expires)
}

func (s *sessions) begin() *session {
	s.once.Do(s.makeCaches)
	begun := &session{key: rand.Text(), expires: time.Now().Add(sessionLifetime)}
	begun.typed = lru.NewCache[common.Hash, url.Values](formsKept)
	s.live.Add(begun.key, begun)
	return begun
}

// find returns nil if no session has this key, or if it has expired.
func (s *sessions) find(key string) *session {
	s.once.Do(s.makeCaches)
	found, ok := s.live.Get(key)
	if !ok || time.Now().After(found.expires) {
		return nil
	}
	return found
}

// isLive reports whether a session that was found has neither expired nor ended since.
func (s *sessions) isLive(found *session) bool {
	return time.Now().Before(found.expires) && s.live.Contains(found.key)
}

// Link returns a path that signs one browser in.
func (c *Console) Link() string {
	return signInPath + "?code=" + c.sessions.newLink()
}

// signIn hands the key over in the fragment of a URL, which a browser sends to no server.
func (c *Console) signIn(w http.ResponseWriter, httpRequest *http.Request) {
	r := pageRequest{Request: httpRequest, writer: w}
	// The route also matches HEAD, which must not use the link up.
	if r.Method != http.MethodGet || !c.sessions.useLink(r.URL.Query().Get("code")) {
		c.showError(r, errUsedLink)
		return
	}
	r.redirect("/#key=" + c.sessions.begin().key)
}

// requireSession serves a page only to an operator who is signed in, and shows the error that it returns.
func (c *Console) requireSession(serve func(pageRequest) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		r := pageRequest{Request: httpRequest, writer: w}
		r.session = c.sessions.find(r.Header.Get(SessionHeader))
		if r.session == nil {
			c.showError(r, errSignedOut)
			return
		}
		if err := r.parsePostedForm(); err != nil {
			c.showError(r, err)
			return
		}
		if err := serve(r); err != nil {
			c.showError(r, err)
		}
	})
}

func (r pageRequest) parsePostedForm() error {
	if r.Method != http.MethodPost {
		return nil
	}
	r.Body = http.MaxBytesReader(r.writer, r.Body, maxFormBytes)
	err := r.ParseForm()
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return request.ErrTooLarge
	}
	if err != nil {
		return &request.Error{Cause: fmt.Errorf("the form cannot be read: %w", err)}
	}
	return nil
}

func (c *Console) signOut(r pageRequest) error {
	c.sessions.live.Remove(r.session.key)
	r.redirect("/")
	return nil
}

package console

import (
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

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

	linkLife, sessionLife = 15 * time.Minute, 12 * time.Hour
	mostKept              = 64
	// maxForm has room for a request at its limit, in a form's encoding.
	maxForm = 3*request.MaxBytes + 1024
)

var (
	errSignedOut = errors.New("you are not signed in")
	errUsedLink  = errors.New("that link has been used, or is over 15 minutes old")
)

// sessions live in memory, so a restart signs everyone out.
type sessions struct {
	start sync.Once
	links *lru.Cache[string, time.Time] // to their expiry
	live  *lru.Cache[string, *session]
}

type session struct {
	key     string
	expires time.Time
}

func (s *sessions) ready() *sessions {
	s.start.Do(func() {
		s.links = lru.NewCache[string, time.Time](mostKept)
		s.live = lru.NewCache[string, *session](mostKept)
	})
	return s
}

// useLink reports whether a link's code is good, which it is only once.
func (s *sessions) useLink(code string) bool {
	expires, _ := s.links.Peek(code)
	return s.links.Remove(code) && time.Now().Before(expires)
}

// Link returns a path that signs one browser in.
func (c *Console) Link() string {
	code := rand.Text()
	c.sessions.ready().links.Add(code, time.Now().Add(linkLife))
	return signInPath + "?code=" + code
}

// signIn hands the key over in the fragment of a URL, which a browser sends to no server.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	v := visit{Request: r, w: w}
	if r.Method != http.MethodGet || !c.sessions.ready().useLink(r.URL.Query().Get("code")) {
		c.fail(v, errUsedLink)
		return
	}
	fresh := &session{key: rand.Text(), expires: time.Now().Add(sessionLife)}
	c.sessions.live.Add(fresh.key, fresh)
	_ = v.redirect("/#key=" + fresh.key)
}

func (c *Console) signedIn(serve func(visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := visit{Request: r, w: w}
		err := c.admit(&v)
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			c.fail(v, err)
		}
	})
}

func (c *Console) admit(v *visit) error {
	s, ok := c.sessions.ready().live.Get(v.Header.Get(SessionHeader))
	if !ok || time.Now().After(s.expires) {
		return errSignedOut
	}
	v.session = s
	if v.Method != http.MethodPost {
		return nil
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
	if v.ParseForm() != nil {
		return request.ErrTooLarge
	}
	return nil
}

func (c *Console) signOut(v visit) error {
	c.sessions.live.Remove(v.session.key)
	return v.redirect("/")
}

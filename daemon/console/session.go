package console

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common/lru"

	"github.com/clearwatch/clearwatch/request"
)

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
	errForged    = errors.New("this form is not from your own page, or script is off; sign in again with a new link from clearwatch status")
)

// sessions live in memory, so a restart signs everyone out.
type sessions struct {
	start sync.Once
	links *lru.Cache[string, time.Time] // to their expiry
	live  *lru.Cache[string, *session]
	// cookie differs between daemons, since a browser does not keep cookies apart by port.
	cookie string
}

type session struct {
	id, form string
	expires  time.Time
	// browser is a secret of the page's own storage. Any server on this host, an agent's too, is sent
	// the cookie when the operator visits it, but storage is kept apart by port.
	browser string
}

func (s *sessions) ready() *sessions {
	s.start.Do(func() {
		s.links, s.live, s.cookie = lru.NewCache[string, time.Time](mostKept), lru.NewCache[string, *session](mostKept), "clearwatch-"+rand.Text()[:6]
	})
	return s
}

// Link returns a path that signs one browser in.
func (c *Console) Link() string {
	code := rand.Text()
	c.sessions.ready().links.Add(code, time.Now().Add(linkLife))
	return signInPath + "?code=" + code
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	s, code, v := c.sessions.ready(), r.URL.Query().Get("code"), visit{Request: r, w: w}
	if expires, _ := s.links.Peek(code); r.Method != http.MethodGet || !s.links.Remove(code) || time.Now().After(expires) {
		c.fail(v, errUsedLink)
		return
	}
	fresh := &session{id: rand.Text(), form: rand.Text(), expires: time.Now().Add(sessionLife)}
	start := "/"
	if strings.Contains(r.Header.Get("Accept"), "text/html") { // any other client sends its cookies only where it means to
		fresh.browser = rand.Text()
		start += "#key=" + fresh.browser
	}
	s.live.Add(fresh.id, fresh)
	// Lax, so that a consent link from another program finds the operator signed in.
	http.SetCookie(w, &http.Cookie{Name: s.cookie, Value: fresh.id, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https"})
	_ = v.redirect(start)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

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
	cookie, err := v.Cookie(c.sessions.ready().cookie)
	if err != nil {
		return errSignedOut
	}
	s, ok := c.sessions.live.Get(cookie.Value)
	if !ok || time.Now().After(s.expires) {
		return errSignedOut
	}
	if v.session = s; v.Method != http.MethodPost {
		return nil
	}
	if v.Body = http.MaxBytesReader(v.w, v.Body, maxForm); v.ParseForm() != nil {
		return request.ErrTooLarge
	}
	if !same(v.PostFormValue("form"), s.form) || !same(v.PostFormValue("browser"), s.browser) {
		return errForged
	}
	return nil
}

func (c *Console) signOut(v visit) error {
	c.sessions.live.Remove(v.session.id)
	return v.redirect("/")
}

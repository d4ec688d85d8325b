package safeservice

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
)

// ServeHTTP does the gateway's part: the key, the rate and the quota.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.Key != "" && r.Header.Get("Authorization") != "Bearer "+s.options.Key {
		reply(w, r, http.StatusUnauthorized, object{"detail": "The API key is missing or not valid."})
		return
	}
	quota := s.options.Quota
	spent := quota > 0 && s.used >= quota
	if !spent {
		s.used++
	}
	if quota > 0 {
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(quota))
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(quota-s.used))
		w.Header().Set("X-RateLimit-Reset", strconv.Itoa(int(time.Until(s.options.Reset).Seconds())))
	}
	switch {
	case spent:
		reply(w, r, http.StatusTooManyRequests, object{"detail": "Monthly quota exceeded."})
	case !s.limiter.Allow():
		reply(w, r, http.StatusTooManyRequests, object{"detail": "Too many requests."})
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func reply(w http.ResponseWriter, r *http.Request, status int, body object) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	text, err := json.Marshal(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if status == http.StatusOK {
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256(text))
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

type endpoint func(*http.Request) (status int, body object)

func (s *Service) newRoutes() *http.ServeMux {
	endpoints := map[string]endpoint{
		"/v1/safes/{address}/":                            s.ofSafe(s.info),
		"/v1/safes/{address}/messages/":                   s.ofSafe(s.listMessages),
		"/v1/safes/{address}/module-transactions/":        s.ofSafe(emptyPage),
		"/v1/messages/{hash}/":                            s.oneMessage,
		"/v1/multisig-transactions/{hash}/confirmations/": s.confirmations,
	}
	for _, version := range []string{"v1", "v2"} {
		list := func(r *http.Request, safe common.Address) (int, object) { return s.listTransactions(r, safe, version) }
		endpoints["/"+version+"/safes/{address}/multisig-transactions/"] = s.ofSafe(list)
		endpoints["/"+version+"/multisig-transactions/{hash}/"] = func(r *http.Request) (int, object) {
			if tx := s.transaction(common.HexToHash(r.PathValue("hash"))); tx != nil {
				return http.StatusOK, s.show(tx, version)
			}
			return notFound()
		}
	}
	routes := http.NewServeMux()
	for path, answer := range endpoints {
		routes.HandleFunc("GET /api"+path+"{$}", func(w http.ResponseWriter, r *http.Request) {
			status, body := answer(r)
			reply(w, r, status, body)
		})
	}
	return routes
}

func emptyPage(r *http.Request, _ common.Address) (int, object) { return page(r, nil) }

func notFound() (int, object) { return http.StatusNotFound, object{"detail": "Not found."} }

func unprocessable(code int, message, argument string) (int, object) {
	return http.StatusUnprocessableEntity, object{"code": code, "message": message, "arguments": []string{argument}}
}

func (s *Service) ofSafe(answer func(*http.Request, common.Address) (int, object)) endpoint {
	return func(r *http.Request) (int, object) {
		text := r.PathValue("address")
		safe := common.HexToAddress(text)
		switch {
		case safe.Hex() != text:
			return unprocessable(1, "Checksum address validation failed", text)
		case s.banned[safe]:
			return http.StatusUnavailableForLegalReasons, nil
		default:
			return answer(r, safe)
		}
	}
}

func (s *Service) info(_ *http.Request, safe common.Address) (int, object) {
	info, indexed := s.safes[safe]
	switch {
	case !indexed:
		return http.StatusNotFound, nil
	case info.Unreadable:
		return unprocessable(50, "The Safe could not be read from the chain", safe.Hex())
	default:
		return http.StatusOK, info.json(safe)
	}
}

func (s *Service) show(tx *transaction, version string) object {
	return tx.json(version, max(1, s.safes[tx.Safe].Threshold))
}

func (s *Service) confirmations(r *http.Request) (int, object) {
	if tx := s.transaction(common.HexToHash(r.PathValue("hash"))); tx != nil {
		return page(r, each(tx.confirmations, confirmation.json))
	}
	return notFound()
}

func (s *Service) oneMessage(r *http.Request) (int, object) {
	if i := slices.IndexFunc(s.messages, func(m *message) bool { return m.hash == common.HexToHash(r.PathValue("hash")) }); i >= 0 {
		return http.StatusOK, s.messages[i].json()
	}
	return notFound()
}

package ledger

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// fillAtRandom finds the fields by reflection, so it also sets one that a layout has forgotten.
func fillAtRandom(random *rand.Rand, value reflect.Value) {
	if random.IntN(5) == 0 {
		return
	}
	switch target := value.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(random.Int64N(1<<37), random.Int64N(1e9)).UTC()
		return
	case *verdict.Amount:
		*target = verdict.NewAmount(new(big.Int).Lsh(big.NewInt(random.Int64N(1000)-100), random.UintN(260)))
		return
	}
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(random.IntN(2) == 0)
	case reflect.Int:
		value.SetInt(random.Int64() >> random.IntN(64))
	case reflect.Uint8, reflect.Uint64:
		value.SetUint(random.Uint64() >> random.IntN(64))
	case reflect.String:
		value.SetString([]string{"id", "one", "another"}[random.IntN(3)])
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fillAtRandom(random, value.Elem())
	case reflect.Map:
		key := reflect.New(value.Type().Key()).Elem()
		item := reflect.New(value.Type().Elem()).Elem()
		fillAtRandom(random, key)
		fillAtRandom(random, item)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, item)
	case reflect.Struct:
		for _, field := range value.Fields() {
			fillAtRandom(random, field)
		}
	case reflect.Slice:
		length := 1 + random.IntN(6)
		value.Set(reflect.MakeSlice(value.Type(), length, length))
		fallthrough
	default:
		for i := range value.Len() {
			fillAtRandom(random, value.Index(i))
		}
	}
}

func TestLayoutsKeepEveryField(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	key := authorisationKey("id")
	for _, record := range []any{Authorisation{}, Reservation{}, Hold{}, Description{}, total{}} {
		for range 300 {
			written := reflect.New(reflect.TypeOf(record))
			fillAtRandom(random, written.Elem())
			want, wantErr := json.Marshal(written.Interface())
			stored, err := encode(key, written.Interface())
			if err != nil || wantErr != nil || stored[0] != binaryTag {
				t.Fatalf("%T is stored as %q: %v, %v", record, stored, err, wantErr)
			}
			read := reflect.New(reflect.TypeOf(record)).Interface()
			err = decode(key, stored, read)
			if got, _ := json.Marshal(read); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%v\n got %s\nwant %s", err, got, want)
			}

			stored[random.IntN(len(stored))] ^= 1 << random.IntN(8)
			if decode(key, stored, read) == nil {
				t.Fatalf("a flipped bit in %s is not noticed", want)
			}
		}
	}
}

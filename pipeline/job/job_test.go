package job

import (
	"reflect"
	"strings"
	"testing"
)

// The tag omitzero goes by a type's IsZero method, even through a pointer. So a bound of zero would reach the next stage as no bound.
func TestAPointerToZeroIsNotLeftOut(t *testing.T) {
	hasIsZero := reflect.TypeFor[interface{ IsZero() bool }]()
	seen := map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(outer reflect.Type) {
		if seen[outer] {
			return
		}
		seen[outer] = true
		switch outer.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(outer.Elem())
		case reflect.Struct:
			for field := range outer.Fields() {
				isOmitted := strings.Contains(field.Tag.Get("json"), "omitzero")
				if isOmitted && field.Type.Kind() == reflect.Pointer && field.Type.Implements(hasIsZero) {
					t.Errorf("%s.%s needs omitempty in place of omitzero", outer, field.Name)
				}
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[Job]())
}

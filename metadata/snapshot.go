package metadata

import (
	"io/fs"
	"sync"
)

func loadWithoutFields(snapshot fs.FS, name string) (*Descriptor, error) {
	descriptor, err := loadUnlessFragment(snapshot, name)
	if descriptor != nil {
		descriptor.dropFields(snapshot, name)
	}
	return descriptor, err
}

// dropFields frees the fields of a descriptor and of its public form. They are compiled again when one is first rendered.
func (d *Descriptor) dropFields(snapshot fs.FS, name string) {
	reload := sync.OnceValues(func() (*Descriptor, error) { return Load(snapshot, name) })
	d.takeFieldsFrom(reload)
	if d.Public == nil {
		return
	}
	d.Public.takeFieldsFrom(func() (*Descriptor, error) {
		twin, err := reload()
		if err != nil {
			return nil, err
		}
		return twin.Public, nil
	})
}

// takeFieldsFrom has each format rendered with the fields of its counterpart in a descriptor that is compiled from the same bytes.
func (d *Descriptor) takeFieldsFrom(load func() (*Descriptor, error)) {
	for _, format := range d.Formats {
		format.sentence = nil
		format.fields = nil
		format.recompiled = func() (*Format, error) {
			twin, err := load()
			if err != nil {
				return nil, err
			}
			return twin.MatchingFormat(format), nil
		}
	}
}

// withFields returns the format itself, or its twin if its own fields were dropped.
func (f *Format) withFields() (*Format, error) {
	if f.recompiled == nil {
		return f, nil
	}
	return f.recompiled()
}

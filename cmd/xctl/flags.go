package main

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/alecthomas/kong"

	"xbatch/internal/settings"
)

// settingFlags gives a command an --x- flag for each setting.
func settingFlags() kong.Plugins {
	var fields []reflect.StructField
	for i, d := range settings.All {
		field := reflect.StructField{
			Name: "F" + strconv.Itoa(i),
			Type: reflect.TypeFor[*string](),
			Tag:  reflect.StructTag(`hidden:"" name:"` + settings.FlagPrefix + d.Name + `"`),
		}
		if d.IsSwitch() {
			field.Type = reflect.TypeFor[*bool]()
		}
		fields = append(fields, field)
	}
	return kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}
}

// givenSettings reads those flags.
func givenSettings(flags kong.Plugins) (set []settings.Assignment, err error) {
	for i, d := range settings.All {
		value := reflect.ValueOf(flags[0]).Elem().Field(i)
		if !value.IsNil() {
			a := settings.Assignment{Name: d.Name, Value: fmt.Sprint(value.Elem()), Origin: "command line"}
			set = append(set, a)
			err = errors.Join(err, a.Check(false))
		}
	}
	return set, err
}

package worker

import (
	"fmt"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"
)

// A header is in MessagePack. JSON would spoil a path that is not UTF-8, and its reflection shows beside a short call.

// No entry of an environment can hold this.
const entryEnd = "\x00"

func appendFields(data []byte, fields []any) []byte {
	for _, field := range fields {
		switch f := field.(type) {
		case *bool:
			data = msgp.AppendBool(data, *f)
		case *int32:
			data = msgp.AppendInt32(data, *f)
		case *int64:
			data = msgp.AppendInt64(data, *f)
		case *uint64:
			data = msgp.AppendUint64(data, *f)
		case *time.Duration:
			data = msgp.AppendDuration(data, *f)
		case *string:
			data = msgp.AppendString(data, *f)
		case *[]string:
			data = msgp.AppendString(data, strings.Join(*f, entryEnd))
		default:
			panic(fmt.Sprintf("a header cannot hold a %T", field))
		}
	}
	return data
}

func readFields(data []byte, fields []any) (err error) {
	for _, field := range fields {
		switch f := field.(type) {
		case *bool:
			*f, data, err = msgp.ReadBoolBytes(data)
		case *int32:
			*f, data, err = msgp.ReadInt32Bytes(data)
		case *int64:
			*f, data, err = msgp.ReadInt64Bytes(data)
		case *uint64:
			*f, data, err = msgp.ReadUint64Bytes(data)
		case *time.Duration:
			*f, data, err = msgp.ReadDurationBytes(data)
		case *string:
			*f, data, err = msgp.ReadStringBytes(data)
		case *[]string:
			var joined string
			if joined, data, err = msgp.ReadStringBytes(data); joined != "" {
				*f = strings.Split(joined, entryEnd)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

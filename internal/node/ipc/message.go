package ipc

import (
	"encoding/json"
	"time"

	"xbatch/internal/node/wire"
)

// Call sends a message as JSON, and waits for the answer.
func Call[Answer, Message any](name string, timeout time.Duration, m Message) (answer Answer, err error) {
	packet, err := json.Marshal(m)
	if err == nil {
		packet, err = exchange(name, timeout, packet)
	}
	if err == nil {
		err = json.Unmarshal(packet, &answer)
	}
	return answer, err
}

// Answer serves Call, until the listener is closed. handle runs in a goroutine of its own.
func Answer[Message, Answer any](l Listener, handle func(Message) Answer) {
	l.Serve(func(c Conn, packet []byte) {
		var m Message
		var answer []byte
		if json.Unmarshal(packet, &m) == nil {
			answer, _ = json.Marshal(handle(m)) // without one the caller gets an error
		}
		c.Reply(answer)
	})
}

// Refusal is a batch guard's own reason for not acting on a message.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Send delivers a message to a batch guard, and returns once that has acted on it or refused.
func Send(name string, m wire.Message) error {
	reply, err := Call[wire.Reply](name, 5*time.Second, m)
	if reply.Refusal != "" {
		return Refusal(reply.Refusal)
	}
	return err
}

package lab

import (
	"context"
	"net"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const resolvConf = "nameserver 127.0.0.1\n"

// serveDNS answers 127.0.0.1 for every name that does not end in ".invalid",
// for as long as the process runs.
func serveDNS(ctx context.Context) error {
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", "127.0.0.1:53")
	if err != nil {
		return err
	}
	go func() {
		packet := make([]byte, 1500)
		for {
			n, sender, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			if reply, err := answer(query.ID, query.Questions[0]).Pack(); err == nil {
				_, _ = conn.WriteTo(reply, sender) // The resolver asks again.
			}
		}
	}()
	return nil
}

func answer(id uint16, question dnsmessage.Question) *dnsmessage.Message {
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: id, Response: true, Authoritative: true},
		Questions: []dnsmessage.Question{question},
	}
	switch {
	case strings.HasSuffix(question.Name.String(), ".invalid."):
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	return reply
}

package handshake

import (
	"encoding/binary"
	"io"
	"strings"
)

// The first byte of a packet from the server.
const (
	mysqlOK         = 0x00
	mysqlGreeting   = 0x0a
	mysqlAuthSwitch = 0xfe
	mysqlError      = 0xff
)

// mysql needs only the greeting. But the server blocks a host that breaks off
// max_connect_errors handshakes, so it goes on to a login, whose failure does not count.
func mysql(conn io.ReadWriter, _ func(string) string) error {
	const shuttingDown = 1053
	c := &mysqlConn{ReadWriter: conn}
	switch packet, err := c.read(); {
	case err != nil:
		return err
	case packet[0] == mysqlGreeting:
		c.login()
		return nil
	case packet[0] != mysqlError || len(packet) < 3:
		return errForeign
	case binary.LittleEndian.Uint16(packet[1:]) == shuttingDown:
		return NotYet(packet[3:])
	}
	return nil
}

type mysqlConn struct {
	io.ReadWriter
	sequence byte // of the next packet
}

// login offers no password, by whichever method the server asks for.
func (c *mysqlConn) login() {
	const (
		longPassword, protocol41, secureConnection, pluginAuth = 1, 1 << 9, 1 << 15, 1 << 19

		utf8mb4, quit = 45, 0x01
	)
	response := binary.LittleEndian.AppendUint32(nil, longPassword|protocol41|secureConnection|pluginAuth)
	response = append(binary.LittleEndian.AppendUint32(response, maxMessage), utf8mb4)
	c.write(append(response, strings.Repeat("\x00", 23)+"hangar-ready-check\x00"+"\x00"+"mysql_native_password\x00"...))
	packet, err := c.read()
	if err == nil && packet[0] == mysqlAuthSwitch {
		c.write(nil)
		packet, err = c.read()
	}
	if err == nil && packet[0] == mysqlOK {
		c.sequence = 0
		c.write([]byte{quit})
	}
}

// read returns a packet that is not empty.
func (c *mysqlConn) read() ([]byte, error) {
	var header uint32 // three bytes of length, and one of sequence
	if err := binary.Read(c, binary.LittleEndian, &header); err != nil {
		return nil, err
	}
	length := int(header & 0xffffff)
	if length == 0 {
		return nil, errForeign
	}
	c.sequence = byte(header>>24) + 1
	return readBody(c, length)
}

// write leaves it to the next read to notice a failure.
func (c *mysqlConn) write(packet []byte) {
	_, _ = c.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(c.sequence)<<24|uint32(len(packet))), packet...))
}

package banktest

import (
	"fmt"
	"net"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/ports"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// The credentials that the proxies ask for, and the address from which they connect.
const (
	ProxyUser     = "chasqui"
	ProxyPassword = "proxy-password-1"
	ProxyAddress  = "127.0.0.77"
)

// Program is a server from Debian that listens on loopback, from Start until Stop or the end of the test.
type Program struct {
	Address string
	Stop    func()

	tb      testing.TB
	command []string
}

func newProgram(tb testing.TB, name string) (p *Program, port int) {
	if _, err := exec.LookPath(name); err != nil {
		testdb.Skip(tb, name+" is not installed")
	}
	port = ports.Reserve(tb)
	return &Program{Address: ports.Address(port), tb: tb, command: []string{name}}, port
}

// Start runs the program, and waits until it listens.
func (p *Program) Start() *Program {
	process := exec.Command(p.command[0], p.command[1:]...)
	process.Stderr = p.tb.Output()
	must(p.tb, process.Start())
	p.Stop = sync.OnceFunc(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	p.tb.Cleanup(p.Stop)
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(5*time.Millisecond); time.Now().
		Before(deadline); <-tick {
		if conn, err := net.Dial("tcp", p.Address); err == nil {
			_ = conn.Close()
			return p
		}
	}
	p.tb.Fatalf("%s did not come to listen", p.command[0])
	return nil
}

func (p *Program) with(arguments ...string) *Program {
	p.command = append(p.command, arguments...)
	return p
}

// Nginx starts a server that requires a client certificate from an authority, and passes
// requests on to upstream with the client's name in the header X-Client.
func Nginx(tb testing.TB, own, clients Issued, upstream string) *Program {
	p, _ := newProgram(tb, "/usr/sbin/nginx")
	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off;
			client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			server {
				listen %s ssl;
				ssl_protocols TLSv1.2 TLSv1.3;
				ssl_certificate %s; ssl_certificate_key %s;
				ssl_client_certificate %s; ssl_verify_client on; ssl_verify_depth 2;
				location / { proxy_pass %s; proxy_set_header X-Client $ssl_client_s_dn; proxy_set_header X-From $remote_addr; }
			}
		}`, p.Address, Save(tb, own.Certificate), Save(tb, own.Key), Save(tb, clients.Certificate), upstream)
	return p.with("-p", tb.TempDir(), "-e", "stderr", "-c", Save(tb, config)).Start()
}

// Tinyproxy starts a proxy for HTTP CONNECT, with further lines in its configuration.
func Tinyproxy(tb testing.TB, lines string) *Program {
	p, port := newProgram(tb, "tinyproxy")
	config := fmt.Sprintf("Listen 127.0.0.1\nPort %d\nBind %s\nBasicAuth %s %s\nLogLevel Critical\n%s\n", port,
		ProxyAddress, ProxyUser, ProxyPassword, lines)
	return p.with("-d", "-c", Save(tb, config)).Start()
}

// Microsocks starts a proxy for SOCKS5.
func Microsocks(tb testing.TB) *Program {
	p, port := newProgram(tb, "microsocks")
	return p.with("-i", "127.0.0.1", "-p", fmt.Sprint(port), "-b", ProxyAddress, "-u", ProxyUser, "-P", ProxyPassword).
		Start()
}

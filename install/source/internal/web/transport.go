package web

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// transportSettings is what requests must agree on to share connections.
type transportSettings struct {
	proxy, authorities, certificate, key string
	useTLS, skipVerify                   bool
}

func (c *Client) transport(target *url.URL) (*http.Transport, error) {
	setting := func(key, variable string) string {
		values := append([]string{""}, c.Config.HTTP(key, target)...)
		return cmp.Or(c.Config.Env.Get(variable), values[len(values)-1])
	}
	settings := transportSettings{
		authorities: c.Config.Path(cmp.Or(setting("sslcainfo", "GIT_SSL_CAINFO"), c.Config.Env.Get("SSL_CERT_FILE"))),
		certificate: c.Config.Path(setting("sslcert", "GIT_SSL_CERT")),
		key:         c.Config.Path(setting("sslkey", "GIT_SSL_KEY")),
		useTLS:      target.Scheme == "https",
		skipVerify:  c.Config.Env.Get("GIT_SSL_NO_VERIFY") != "" || gitconf.IsFalse(setting("sslverify", "GIT_SSL_NO_VERIFY")),
	}
	proxy, err := c.proxy(target)
	if err != nil {
		return nil, errors.New("the proxy's address is malformed") // It may hold a password.
	} else if proxy != nil {
		settings.proxy = proxy.String()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if transport := c.transports[settings]; transport != nil {
		return transport, nil
	}
	// Compression is off so that a .tar.gz arrives as the bytes that were pinned.
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: parallel.Network}
	if settings.useTLS {
		if transport.TLSClientConfig, err = settings.tls(); err != nil {
			return nil, err
		}
	}
	if c.transports == nil {
		c.transports = map[transportSettings]*http.Transport{}
	}
	c.transports[settings] = transport
	return transport, nil
}

func (c *Client) proxy(target *url.URL) (*url.URL, error) {
	env := c.Config.Env
	config := httpproxy.Config{
		HTTPProxy:  env.Get("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"),
		HTTPSProxy: env.Get("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
		NoProxy:    env.Get("no_proxy", "NO_PROXY"),
	}
	if values := c.Config.HTTP("proxy", target); len(values) > 0 {
		config.HTTPProxy, config.HTTPSProxy = values[len(values)-1], values[len(values)-1]
		if config.NoProxy == "" { // Git sends even loopback hosts to this proxy.
			target = &url.URL{Scheme: target.Scheme, Host: "any.invalid"}
		}
	}
	return config.ProxyFunc()(target)
}

func (s transportSettings) tls() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: s.skipVerify}
	if s.authorities != "" {
		data, err := os.ReadFile(s.authorities)
		if err != nil {
			return nil, fmt.Errorf("read the certificate authorities: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		config.RootCAs.AppendCertsFromPEM(data)
	}
	if s.certificate != "" {
		certificate, err := tls.LoadX509KeyPair(s.certificate, cmp.Or(s.key, s.certificate))
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func unreachable(host string, err error) error {
	err = fmt.Errorf("cannot reach %s: %w", host, err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.WithHint(err, "to trust a private certificate authority, set git's `http.sslCAInfo`")
	}
	if strings.Contains(err.Error(), "proxyconnect") {
		return fault.WithHint(err, "check HTTPS_PROXY and git's `http.proxy`")
	}
	return fault.WithHint(err, "check the address and the network; `--offline` uses what is cached")
}

package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/install/source/internal/web"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// downloadShelf holds files by their digest.
const downloadShelf = "downloads"

// download returns the file at a URL. A pinned file that is cached needs no
// request, and another is transferred only if its ETag has changed.
func (f *Fetcher) download(ctx context.Context, spec Spec) (*pinnedFile, error) {
	key := "download " + spec.typedURL()
	pin, etag, _ := strings.Cut(f.cache.Recall(key), " ")
	if spec.Pin != "" {
		pin, etag = spec.Pin, ""
	}
	var file *pinnedFile
	if spec.Pin != "" || etag != "" || f.Offline {
		file = f.cachedDownload(pin)
	}
	if file != nil && (spec.Pin != "" || f.Offline) {
		return file, nil
	} else if f.Offline {
		return nil, offlineError()
	}

	client, err := f.network()
	if err != nil {
		return nil, err
	}
	address, err := gitwire.ParseURL(client.Config.Rewrite(spec.typedURL()))
	if err != nil || !address.IsHTTP() { // The rule is for git alone.
		if address, err = gitwire.ParseURL(spec.typedURL()); err != nil {
			return nil, err
		}
	}
	header := http.Header{}
	if file != nil {
		header.Set("If-None-Match", etag)
	}
	site := client.Site(address.URL)
	err = web.Retry(ctx, func() error {
		response, err := site.Get(ctx, "", header)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusNotModified && len(header) > 0 {
			return nil
		}
		etag = response.Header.Get("ETag")
		file, err = f.save(response, spec)
		return err
	})
	if err != nil {
		return nil, err
	}
	pin, _ = file.pin() // Both ways to the file have computed it.
	f.cache.Remember(key, pin+" "+etag)
	return file, nil
}

// cachedDownload returns nil unless the cache holds exactly the pinned bytes.
func (f *Fetcher) cachedDownload(pin string) *pinnedFile {
	opened, err := f.cache.Open(downloadShelf, strings.TrimPrefix(pin, digestPrefix))
	if err != nil {
		return nil
	}
	file, err := pinFile(opened)
	if err != nil {
		return nil
	}
	if found, err := file.pin(); err != nil || found != pin {
		return nil
	}
	cache.Touch(opened.Name())
	return file
}

func (f *Fetcher) save(response *http.Response, spec Spec) (*pinnedFile, error) {
	if err := limits.SourceBytes.Check(response.ContentLength); err != nil {
		return nil, fmt.Errorf("the download is %w", err)
	}
	partial, err := f.cache.Create()
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	body := f.counted(io.LimitReader(response.Body, limits.SourceBytes.Max+1), spec, max(response.ContentLength, 0))
	var size int64
	err = parallel.ReadAhead(io.TeeReader(body, sum), func(hashed io.Reader) (err error) {
		size, err = io.Copy(partial, hashed)
		return err
	})
	if err == nil {
		err = limits.SourceBytes.Check(size)
	}
	if err != nil {
		cache.Discard(partial)
		return nil, fmt.Errorf("the download broke off after %d bytes: %w", size, err)
	}
	digest := hex.EncodeToString(sum.Sum(nil))
	kept, err := f.cache.Keep(partial, downloadShelf, digest)
	if err != nil {
		return nil, err
	}
	return &pinnedFile{io.NewSectionReader(kept, 0, size), func() (string, error) { return digestPrefix + digest, nil }}, nil
}

// counted reports the progress of a transfer.
func (f *Fetcher) counted(transfer io.Reader, spec Spec, total int64) io.Reader {
	if f.Progress == nil {
		return transfer
	}
	return io.TeeReader(transfer, &progressWriter{f.Progress, Progress{Source: spec.String(), Total: total}})
}

type progressWriter struct {
	report func(Progress)
	Progress
}

func (w *progressWriter) Write(p []byte) (int, error) {
	w.Bytes += int64(len(p))
	w.report(w.Progress)
	return len(p), nil
}

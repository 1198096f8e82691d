package source

import (
	"context"
	"errors"
)

type repository struct{}

func (f *Fetcher) resolveGit(context.Context, Spec) (*repository, Spec, string, error) {
	return nil, Spec{}, "", errors.ErrUnsupported
}

func (f *Fetcher) openGit(context.Context, Spec) (*Tree, error) { return nil, errors.ErrUnsupported }

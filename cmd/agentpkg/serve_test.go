package main

import "testing"

func TestServe(t *testing.T) { runScripts(t, "serve", nil, nil) }

// Package prefault shortens every command by about a twentieth, when the program
// imports it. It does nothing but on Linux, with a processor to spare.
//
// The schema validator allocates 2 MB as it is initialised, on one thread, and much
// of that time goes on the kernel mapping each new page. Packages are initialised
// as soon as their imports are, so this one, which has few, runs long before, and
// has another processor ask for those pages meanwhile. No memory changes content.
package prefault

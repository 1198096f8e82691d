package main

import (
	"log"
	"os"
	"strings"
)

func Example() {
	if err := run(nil, strings.NewReader("Calculate this percentage\n... and of 400?\nThanks"), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// <available_skills>
	// - arithmetic: Calculates sums and percentages exactly.
	// </available_skills>
	//
	// > Calculate this percentage
	// Using the skill `arithmetic`: it matches description: calculate, percentage; body: calculate
	// <skill_content name="arithmetic">
	// Use the calculator for every figure.
	// </skill_content>
	// Bound the tool calculator
	//
	// > ... and of 400?
	// Using the skill `arithmetic`: it was active in the request that this one continues
	// Bound the tool calculator
	//
	// > Thanks
}

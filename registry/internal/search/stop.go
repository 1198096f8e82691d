package search

import (
	"slices"
	"strings"
	"sync"
)

// stopWords are English function words, with contractions cut at the apostrophe.
var stopWords = sync.OnceValue(func() []string {
	return slices.Sorted(strings.FieldsSeq(`i me my myself we our ours ourselves you your yours yourself yourselves
		he him his himself she her hers herself it its itself they them their theirs themselves what which who whom
		this that these those am is are was were be been being have has had having do does did doing will would
		shall should can cannot could may might must ought a an the and but if or because as until while of at by for with about against between
		into through during before after above below to from up down in out on off over under again further then once
		here there when where why how all any both each few more most other some such no nor not only own same so
		than too very s t d m ll re ve isn aren wasn weren hasn haven hadn doesn don didn won wouldn shan shouldn couldn mustn`))
})

// weakWords are common words that longer stop lists drop. Some can matter, such as
// "go" and "new", so they count for less instead of nothing.
var weakWords = sync.OnceValue(func() []string {
	return slices.Sorted(strings.FieldsSeq(`able according accordingly across actually afterwards allow allows almost alone along already also although always
		among amongst another anybody anyhow anyone anything anyway anyways anywhere apart appear appreciate appropriate
		around aside ask asking associated available away awfully became become becomes becoming beforehand behind believe
		beside besides best better beyond brief came cant cause causes certain certainly changes clearly co com come comes
		concerning consequently consider considering contain containing contains corresponding course currently definitely
		described despite different done downwards edu eg eight either else elsewhere enough entirely especially et etc
		even ever every everybody everyone everything everywhere ex exactly example except far fifth first five followed
		following follows former formerly forth four furthermore get gets getting given gives go goes going gone got gotten
		greetings happens hardly hello help hence hereafter hereby herein hereupon hi hither hopefully howbeit however ie
		ignored immediate inasmuch inc indeed indicate indicated indicates inner insofar instead inward just keep keeps
		kept know known knows last lately later latter latterly least less lest let like liked likely little look looking
		looks ltd mainly many maybe mean meanwhile merely moreover mostly much name namely nd near nearly necessary need
		needs neither never nevertheless new next nine nobody non none noone normally nothing novel now nowhere obviously
		often oh ok okay old one ones onto others otherwise outside overall particular particularly per perhaps placed
		please plus possible presumably probably provides que quite qv rather rd really reasonably regarding regardless
		regards relatively respectively right said saw say saying says second secondly see seeing seem seemed seeming seems
		seen self selves sensible sent serious seriously seven several since six somebody somehow someone something
		sometime sometimes somewhat somewhere soon sorry specified specify specifying still sub sup sure take taken tell
		tends th thank thanks thanx thats thence thereafter thereby therefore therein theres thereupon think third thorough
		thoroughly though three throughout thru thus together took toward towards tried tries truly try trying twice two un
		unfortunately unless unlikely unto upon us use used useful uses using usually uucp value various via viz vs want
		wants way welcome well went whatever whence whenever whereafter whereas whereby wherein whereupon wherever whether
		whither whoever whole whose willing wish within without wonder yes yet zero`))
})

func listed(list []string, word string) bool {
	_, found := slices.BinarySearch(list, word)
	return found
}

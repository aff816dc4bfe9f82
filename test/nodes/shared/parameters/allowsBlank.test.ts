import { allowsBlank } from '../../../../nodes/shared/parameters/fieldReferences';

test.each([
	"$vars.sender ?? ''",
	"$json.a || 'none'",
	"$if($json.mode === 'all', null, $json.a)",
	"$ifEmpty($json.a, '')",
	"$fromAI('a')",
	"$fromAI('a').trim()",
])('%s provides for an empty result', (code) => expect(allowsBlank(code)).toBe(true));

test.each([
	'$if($json.vip, $json.a, $json.b)',
	'$ifEmpty($json.a, $json.b)',
	'$json.a || $json.b.trim()',
])('%s does not', (code) => expect(allowsBlank(code)).toBe(false));

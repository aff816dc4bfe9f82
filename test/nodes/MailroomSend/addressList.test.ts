import { readAddresses } from '../../../nodes/MailroomSend/items/addressList';

const read = (value: unknown) =>
	readAddresses(value, 'To Email').map(({ name, address }) => `${name}|${address}`);

test.each([',', ';', ' ; ', '\n', '\r\n', ' ', '\t', '\u00a0', '、', '，', ',,\n'])(
	'splits at %j',
	(separator) => {
		expect(read(`a@x.test${separator}b@x.test${separator}`)).toEqual(['|a@x.test', '|b@x.test']);
	},
);

test.each([
	['"Lee, Bo" <bo@x.test>; Cy <cy@x.test>', ['Lee, Bo|bo@x.test', 'Cy|cy@x.test']],
	['A <a@x.test> B <b@x.test> c@x.test', ['A|a@x.test', 'B|b@x.test', '|c@x.test']],
	['"Say \\"hi\\" <now>" <a@x.test>', ['Say "hi" <now>|a@x.test']],
	['a@x.test (Lee, Ann)', ['Lee, Ann|a@x.test']],
	['a@x.test <a@x.test>', ['a@x.test|a@x.test']],
	["O'Neil <o'neil+x@X.Test>", ["O'Neil|o'neil+x@x.test"]],
	["'a@x.test'; mailto:b@x.test, \u200bc@x.test", ['|a@x.test', '|b@x.test', '|c@x.test']],
	['山田 <太郎@例え.テスト>', ['山田|太郎@xn--r8jz45g.xn--zckzah']],
	[
		['a@x.test, b@x.test', { name: 'C', address: 'c@x.test' }, null],
		['|a@x.test', '|b@x.test', 'C|c@x.test'],
	],
	[' ', []],
])('reads %j', (value, expected) => expect(read(value)).toEqual(expected));

test.each([
	'nobody',
	'a@x.test, nobody',
	'a@x',
	'a@@x.test',
	'a..b@x.test',
	'a b@x.test',
	'a@x.test/b@x.test',
	'Lee, Bo <bo@x.test>',
	'a@x.test <b@x.test>',
	'A <a@x.test',
	'a@x.test (b@x.test)x',
	'a@x.test\r\nBcc: b@x.test',
	{ name: 'A\r\nBcc: b@x.test', address: 'a@x.test' },
	{},
	42,
])('refuses %j, where a recipient could be lost or added', (value) => {
	expect(() => read(value)).toThrow(expect.objectContaining({ code: 'INVALID_ADDRESS' }));
});

test.each(['"', '(', '<', 'a ', 'a.', '"\\'])(
	'a long run of %j is refused, and does not hang',
	(unit) => {
		expect(() => read(unit.repeat(100_000))).toThrow('is not an email address');
	},
);

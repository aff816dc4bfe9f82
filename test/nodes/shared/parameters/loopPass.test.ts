import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { readParameters } from '../../../../nodes/shared/parameters/readParameters';
import { fakeHost } from '../../../support/fakeHost';

const ann = { json: { name: 'Ann', city: 'Oslo' } };
const bo = { json: { name: 'Bo', city: 'Rome', tag: 'vip' }, binary: { logo: {} as any } };

/** The first pass of a loop over both rows, with `json` as the node before gives it. */
function check(code: string, json: object = ann.json) {
	const earlier = [
		{ name: 'Sheet', items: [ann, bo] },
		{ name: 'Loop', items: [ann] },
		{ name: 'Between', items: [{ json: { ...json } }] },
	];
	const parameters = { filters: { subject: `=Dear {{ ${code} }}` } };
	const { host } = fakeHost(new Mailroom(), { earlier, parameters });
	return () => readParameters(host, [{ name: 'filters' } as any]);
}

test.each([
	'$json.tag',
	"$('Loop').item.json.tag",
	"$('Sheet').item.json.tag",
	"$('Between').first().json.tag",
])('%s is an empty cell where a row outside this pass has it', (code) => {
	expect(check(code)).not.toThrow();
	expect(check(code, { ...ann.json, added: 1 })).not.toThrow();
});

test('so is a file', () => {
	const earlier = [
		{ name: 'Sheet', items: [bo, { ...ann, binary: {} }] },
		{ name: 'Loop', items: [{ ...ann, binary: {}, pairedItem: 1 }] },
	];
	const parameters = { filters: { subject: "={{ $('Loop').item.binary.logo }}" } };
	const { host } = fakeHost(new Mailroom(), { earlier, parameters });
	expect(() => readParameters(host, [{ name: 'filters' } as any])).not.toThrow();
});

test('a field that no row has, or that a node in between drops, is refused', () => {
	expect(check('$json.tga')).toThrow('"tga", which no item has. The nearest is "tag"');
	expect(check('$json.city', { name: 'Ann' })).toThrow('"city", which no item has');
	expect(check('$json.tag', { output: 'Hello' })).toThrow('"tag", which no item has');
});

import { NodeHelpers } from 'n8n-workflow';

import { resources } from '../../../../nodes/Mailroom/actions/description';
import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';

const { description } = new Mailroom();
const operations = resources.flatMap(({ option, operations }) =>
	operations.map((one) => ({ resource: option.value, operation: one.value })),
);

function missingFields(stored: object) {
	const node: any = { typeVersion: 1 };
	const { properties } = description;
	node.parameters = NodeHelpers.getNodeParameters(
		properties,
		stored as any,
		true,
		false,
		node,
		description,
	);
	return Object.keys(
		NodeHelpers.getNodeParametersIssues(properties, node, description)?.parameters ?? {},
	);
}

test('as a tool, each operation has a description of its own', () => {
	const texts = operations.map((parameters) =>
		NodeHelpers.makeDescription(parameters, description),
	);
	expect(new Set(texts).size).toBe(operations.length);
	expect(texts).toContain('Move an email to the trash in Mailroom');
});

test('an operation that POP3 cannot do asks for nothing', () => {
	expect(missingFields({ operation: 'move' })).toEqual(['moveTo']);
	for (const onPop3 of [
		{ authentication: 'pop3' },
		{ authentication: 'oAuth2', protocol: 'pop3' },
	]) {
		const cleared = {
			...onPop3,
			afterReceive: 'move',
			folder: { __rl: true, mode: 'list', value: '' },
		};
		expect(operations.flatMap((one) => missingFields({ ...one, ...cleared }))).toEqual([]);
	}
});

test.each([
	{ operation: 'getMany' },
	{ operation: 'append' },
	{ resource: 'folder', operation: 'status' },
])('a cleared Folder is missing in %j', (parameters) => {
	expect(missingFields({ ...parameters, folder: { __rl: true, mode: 'list', value: '' } })).toEqual(
		['folder'],
	);
});

test("no date uses n8n's picker, which clears a typed date", () => {
	expect(JSON.stringify(new Mailroom().description)).not.toContain('"dateTime"');
});

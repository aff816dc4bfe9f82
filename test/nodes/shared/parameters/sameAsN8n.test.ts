import { Workflow } from 'n8n-workflow';

import { readParameters } from '../../../../nodes/shared/parameters/readParameters';

const json = { a: 'Ann', n: 0, no: false, none: null, tags: ['x', 'y'], braces: '{{ 1 }} \\' };
const PARTS = [
	...['Hi ', '\n', '\\', '\\\\', '\\n', '"', "'", '`${x}`', '{table}', '}}', '$&', '='],
	...['a', 'n', 'no', 'none', 'tags', 'braces', 'a.length'].map((name) => `{{ $json.${name} }}`),
	"{{ $json['a'] }}",
	"{{ 'a\\}}b' }}",
	'{{ $json.a // a comment\n }}',
	'{{ DateTime.fromISO("2026-03-04T09:30Z") }}',
	'{{ $json.tags.map((tag) => `<${tag}>`).join("\\n") }}',
];

test("a text is put together as n8n's own evaluation does it", () => {
	const nodeTypes: any = { getByNameAndVersion: () => undefined };
	const node: any = { name: 'Node', type: 'any', typeVersion: 1, parameters: {} };
	const { expression } = new Workflow({ nodes: [node], connections: {}, active: false, nodeTypes });
	const byN8n = (typed: string) =>
		expression.getParameterValue(typed, null, 0, 0, 'Node', [{ json }], 'manual', {});
	for (const first of PARTS) {
		for (const second of PARTS) {
			const subject = `=[${first}${second}]`;
			const host: any = {
				getNode: () => ({ parameters: { subject } }),
				getInputData: () => [{ json }],
				isToolExecution: () => false,
				evaluateExpression: (template: string) => byN8n(`=${template}`),
			};
			const ours = readParameters(host, [])(0).get('subject');
			expect([subject, ours]).toEqual([subject, byN8n(subject)]);
		}
	}
});

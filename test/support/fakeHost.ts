import { lookup } from 'node:dns';
import { constants, createReadStream } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { runInNewContext } from 'node:vm';
import { isExpression, NodeHelpers } from 'n8n-workflow';
import type { IBinaryData, IExecuteFunctions, INodeExecutionData, INodeType } from 'n8n-workflow';

export interface EarlierNode {
	name: string;
	/** Without the package's name, such as `mailroomTrigger`. */
	type?: string;
	parameters?: object;
	items: INodeExecutionData[];
}

export interface FakeHostOptions {
	/** As saved in a workflow. A function stands for expressions, and is given the item's index. */
	parameters?: Record<string, any> | ((itemIndex: number) => Record<string, any>);
	credential?: object | ((itemIndex: number) => object);
	items?: INodeExecutionData[];
	/**
	 * A chain of nodes before this one. The last one's items are the input. An item without
	 * `pairedItem` is paired with the item at its own index, or else the first.
	 */
	earlier?: EarlierNode[];
	continueOnFail?: boolean;
	signal?: AbortSignal;
	timezone?: string;
	startedAt?: number;
	/** The one directory in which files may be used. */
	filesFolder?: string;
	helpers?: Record<string, unknown>;
	/** Members of the host to add or replace. */
	members?: Record<string, unknown>;
}

const OPEN_NETWORK = {
	validateConnectionHost: () => ({ ok: true }),
	createSecureLookup: () => lookup,
};

function fileHelpers(filesFolder?: string) {
	const { O_WRONLY, O_CREAT, O_NOFOLLOW, O_TRUNC } = constants;
	return {
		resolvePath: (path: string) =>
			realpath(path).catch(async () => join(await realpath(dirname(path)), basename(path))),
		isFilePathBlocked: (path: string) => !(path + sep).startsWith(filesFolder + sep),
		createReadStream: async (path: string) => createReadStream(path),
		writeContentToFile: (path: string, content: Buffer, flag = O_TRUNC) =>
			writeFile(path, content, { flag: O_WRONLY | O_CREAT | O_NOFOLLOW | flag }),
	};
}

/** As n8n does: a lone `{{ }}` keeps its value's type, and in a text a missing value is nothing. */
function evaluate(template: string, scope: object) {
	const pieces = template.split(/\{\{(.*?)\}\}/s);
	const values = pieces.map((piece, at) => (at % 2 ? runInNewContext(piece, { ...scope }) : piece));
	if (pieces.length === 3 && pieces[0] + pieces[2] === '') return values[1];
	return values.map((value) => (Number.isNaN(value) ? '' : value)).join('');
}

function resolved(value: any, scope: object): any {
	if (isExpression(value)) return evaluate(value.slice(1), scope);
	if (Array.isArray(value)) return value.map((entry) => resolved(entry, scope));
	if (value?.constructor?.name !== 'Object') return value;
	return Object.fromEntries(Object.keys(value).map((key) => [key, resolved(value[key], scope)]));
}

const valueAt = (parameters: object, path: string) =>
	path.split('.').reduce((value: any, key) => value?.[key], parameters);

/** One set of parameters for all items, with an expression wherever their values differ. */
function asExpressions(values: any[], path: string[] = []): any {
	if (values.every((value) => isDeepStrictEqual(value, values[0]))) return values[0];
	if (!values.every((value) => value?.constructor?.name === 'Object')) {
		return `={{ $ofItem('${path.join('.')}') ?? '' }}`;
	}
	const keys = new Set(values.flatMap(Object.keys));
	const inner = (key: string) => values.map((value) => value[key]);
	return Object.fromEntries(
		[...keys].map((key) => [key, asExpressions(inner(key), [...path, key])]),
	);
}

function runDataOf(earlier: EarlierNode[]) {
	return Object.fromEntries(
		earlier.map(({ name, items }, position) => {
			const before = earlier[position - 1];
			const paired = items.map((item, index) => ({
				pairedItem: { item: index < before?.items.length ? index : 0 },
				...item,
			}));
			return [
				name,
				[{ source: before ? [{ previousNode: before.name }] : [], data: { main: [paired] } }],
			];
		}),
	);
}

/** n8n's side of `execute`, for tests that need no real n8n. Binary data stays in the items. */
export function fakeHost(nodeType: INodeType, options: FakeHostOptions = {}) {
	const { description } = nodeType;
	const { earlier = [], startedAt = Date.now() } = options;
	const items = earlier.at(-1)?.items ?? options.items ?? [{ json: {} }];
	const earlierNode = (name: string) => earlier.find((node) => node.name === name)!;
	const scope = (index: number) => ({
		$json: items[index]?.json,
		$binary: items[index]?.binary ?? {},
		$ofItem: (path: string) => valueAt(parameters(index), path),
		$: (name: string) => {
			const given = earlierNode(name).items;
			return { item: given[index] ?? given[0], first: () => given[0], all: () => given };
		},
	});
	const at = (value: any, index = 0) =>
		typeof value === 'function' ? value(index) : (value ?? {});
	const node = { id: '1', name: 'Mailroom', type: description.name, typeVersion: 1 };
	// Fills in defaults and drops hidden fields, as n8n does when it loads a workflow.
	const parameters = (index: number) =>
		NodeHelpers.getNodeParameters(
			description.properties,
			at(options.parameters, index),
			true,
			false,
			node,
			description,
		)!;
	const storedParameters = () =>
		typeof options.parameters === 'function'
			? asExpressions(items.map((_, index) => parameters(index)))
			: parameters(0);
	const hints: string[] = [];
	const log: string[] = [];
	const contexts = { node: {}, flow: {} };
	const logAs = (level: string) => (line: string) => log.push(`${level} ${line}`);
	const host = {
		getNode: () => ({ ...node, parameters: storedParameters(), position: [0, 0] }),
		getWorkflow: () => ({ id: 'workflow', active: false }),
		getExecutionId: () => '1',
		getMode: () => 'manual',
		getExecutionContext: () => ({ establishedAt: startedAt }),
		getExecutionCancelSignal: () => options.signal,
		getContext: (type: 'node' | 'flow') => contexts[type],
		getParentNodes: () => [],
		getChildNodes: () => [],
		isToolExecution: () => false,
		getExecuteData: () => ({
			source: { main: earlier.slice(-1).map(({ name }) => ({ previousNode: name })) },
		}),
		runExecutionData: { resultData: { runData: runDataOf(earlier) } },
		workflow: {
			getNode: (name: string) => ({
				parameters: {},
				...earlierNode(name),
				type: `package.${earlierNode(name)?.type}`,
			}),
		},
		getWorkflowDataProxy: () => ({}),
		getTimezone: () => options.timezone ?? 'UTC',
		getInputData: () => items,
		getNodeParameter: (name: string, index: number, fallback?: unknown) =>
			resolved(valueAt(parameters(index), name) ?? fallback, scope(index)),
		evaluateExpression: (template: string, index: number) => evaluate(template, scope(index)),
		getCredentials: async (_type: string, index?: number) => at(options.credential, index),
		continueOnFail: () => options.continueOnFail ?? false,
		addExecutionHints: (...added: Array<{ message: string }>) =>
			hints.push(...added.map(({ message }) => message)),
		logger: Object.fromEntries(['debug', 'info', 'warn', 'error'].map((l) => [l, logAs(l)])),
		helpers: {
			...fileHelpers(options.filesFolder),
			getSecureEgressFilter: () => OPEN_NETWORK,
			prepareBinaryData: async (bytes: Buffer, fileName: string, mimeType: string) => ({
				data: bytes.toString('base64'),
				fileName,
				mimeType,
			}),
			assertBinaryData(index: number, name: string) {
				if (!items[index].binary?.[name]) throw new Error('No such binary field');
			},
			getBinaryDataBuffer: async (index: number, file: string | IBinaryData) =>
				Buffer.from((typeof file === 'string' ? items[index].binary![file] : file).data, 'base64'),
			...options.helpers,
		},
		...options.members,
	} as unknown as IExecuteFunctions;

	const run = async () => ((await nodeType.execute!.call(host)) as INodeExecutionData[][])[0];
	return { host, hints, log, run };
}

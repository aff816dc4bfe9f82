import { isDeepStrictEqual } from 'node:util';
import type {
	IDataObject,
	IExecuteFunctions,
	INode,
	INodeExecutionData,
	IPairedItemData,
	IRunExecutionData,
	ISourceData,
	ITaskData,
	Workflow,
} from 'n8n-workflow';

import { hostLacks } from './internals';

/** An item, and the run of the node that gave it. */
export interface Step {
	item: INodeExecutionData;
	nodeName: string;
	node?: INode;
	/** Where each input of that run came from. Empty for a trigger, and undefined if in doubt. */
	sources: Array<ISourceData | null> | undefined;
	/** Undefined for pinned data that no run has given, and for what a tool has shown to an agent. */
	origin?: { run: ITaskData; output: number; position: number };
	isShownToAgent?: boolean;
}

function unsupported(): never {
	throw hostLacks(['the run data that tells where an item comes from']);
}

/**
 * The items of an execution and how they are paired. n8n's public `$('Node').item` looks for one
 * named node, and ignores a branch that is ambiguous. So this reads the run data, which is internal.
 */
export class Pairing {
	private readonly outputs = new Map<string, Step[]>();
	private readonly sharedPairs = new WeakMap<object, { sources: unknown; steps?: Step[] }>();

	constructor(private readonly host: IExecuteFunctions) {}

	get results(): IRunExecutionData['resultData'] {
		const { runExecutionData } = this.host as { runExecutionData?: IRunExecutionData };
		return runExecutionData?.resultData?.runData ? runExecutionData.resultData : unsupported();
	}

	private get workflow(): Workflow {
		return (this.host as { workflow?: Workflow }).workflow ?? unsupported();
	}

	/** An input item, as the node before gave it. For a tool, the item that its agent works on. */
	input(index: number): Step[] {
		const item = this.host.getInputData()[index];
		const { source, metadata } = this.host.getExecuteData();
		const from = source?.main?.[0];
		// An older agent does not tell its tools which of its items it is at.
		if (this.host.isToolExecution()) return this.outputAt(from);
		const told = metadata?.preservedSourceOverwrite;
		const steps =
			from && told
				? this.agentItems(from.previousNode, told, item.json)
				: this.outputAt(from).slice(index, index + 1);
		// A tool's call comes from a node that is still running, and so has no output yet.
		if (from && steps.length === 0 && !this.host.getNode().type.endsWith('Tool')) unsupported();
		return steps.length > 0 ? steps : [{ item, nodeName: '', sources: [] }];
	}

	/**
	 * The items from which a step's item was made, or `undefined` if its node did not tell. Merge by
	 * SQL gives all its items one list of all its inputs, and they get the same array here.
	 */
	before({ item: { pairedItem = [] }, sources }: Step): Step[] | undefined {
		if (sources?.every((source) => !source)) return [];
		const known = Array.isArray(pairedItem) && this.sharedPairs.get(pairedItem);
		if (known && known.sources === sources) return known.steps;
		const found = [pairedItem].flat().flatMap((entry) => {
			const pair: IPairedItemData = typeof entry === 'number' ? { item: entry } : entry;
			return this.outputAt(pair.sourceOverwrite ?? sources?.[pair.input ?? 0])[pair.item] ?? [];
		});
		const steps = found.length > 0 ? found : undefined;
		if (Array.isArray(pairedItem)) this.sharedPairs.set(pairedItem, { sources, steps });
		return steps;
	}

	isPinned({ nodeName, node }: Step): boolean {
		return this.results.pinData?.[nodeName] !== undefined && !node?.disabled;
	}

	/** All that the wanted runs have given, in order, on their main outputs or to an agent. */
	given(isWanted: (node: INode, run: ITaskData) => boolean): Step[] {
		const runs = Object.entries(this.results.runData).flatMap(([name, all]) => {
			const node = this.workflow.getNode(name);
			return all.flatMap((run, at) =>
				node && run?.data && isWanted(node, run) ? { node, run, at } : [],
			);
		});
		runs.sort((a, b) => a.run.startTime - b.run.startTime);
		return runs.flatMap(({ node, run, at }) => {
			const { main = [], ai_tool: toAgent } = run.data!;
			if (toAgent) return (toAgent[0] ?? []).flatMap((item) => toolResults(node, item));
			return main.flatMap((_, previousNodeOutput) =>
				this.outputAt({ previousNode: node.name, previousNodeRun: at, previousNodeOutput }),
			);
		});
	}

	/** What the named nodes had last given when the run of `step` began. */
	lastGiven(nodeNames: string[], { origin }: Step): Step[] {
		const isEarlier = (run: ITaskData): boolean => run?.executionIndex < origin!.run.executionIndex;
		const runs = nodeNames.map((name) => this.results.runData[name]?.findLast(isEarlier));
		return this.given((_, run) => runs.includes(run));
	}

	/**
	 * The items from which a loop or a branch has picked `steps`: all that their nodes have given, and
	 * all of the nodes before, as far back as no node has dropped a field of `part`.
	 */
	*pickedFrom(steps: Step[], part: 'json' | 'binary'): Iterable<Step> {
		const visited = new Set<string>();
		const keeps = (later: Step, earlier: Step): boolean =>
			Object.keys(earlier.item[part] ?? {}).every((name) => name in (later.item[part] ?? {}));
		for (let level = steps; level.length > 0;) {
			const names = new Set(level.map(({ nodeName }) => nodeName));
			for (const name of names) visited.add(name);
			yield* this.given(({ name }) => names.has(name));
			// One that was made of more items than a Merge's two was not picked from them.
			const isPicked = (step: Step, from = this.before(step)): boolean =>
				from !== undefined && from.length <= 2 && from.every((one) => keeps(step, one));
			if (!level.every((step) => isPicked(step))) return;
			level = level
				.flatMap((step) => this.before(step)!)
				.filter(({ nodeName }) => !visited.has(nodeName));
		}
	}

	/**
	 * n8n pairs every tool call with the agent's first item. But it gives the tool the fields of the
	 * right item, with the model's arguments written over them.
	 */
	private agentItems(agent: string, told: ISourceData, toolInput: IDataObject): Step[] {
		// An agent that is itself a tool has no main input.
		const inputs = this.inputsOf(agent);
		const candidates = (inputs.length > 0 ? inputs : [told]).flatMap((one) => this.outputAt(one));
		const runIndex = this.host.getWorkflowDataProxy(0).$runIndex as number;
		const call = this.results.runData[this.host.getNode().name]?.[runIndex];
		const written = { ...call?.inputOverride?.ai_tool?.[0]?.[0]?.json, toolCallId: '' };
		return candidates.filter(({ item: { json } }) =>
			Object.keys(json).every(
				(name) => name in written || isDeepStrictEqual(json[name], toolInput[name]),
			),
		);
	}

	/**
	 * When an agent goes on after a tool call, n8n records its input as the first output of the node
	 * before, whichever output and run it was. Behind an If or a Switch, those are other emails.
	 */
	private sourcesOf(nodeName: string, runIndex: number): Step['sources'] {
		const runs = this.results.runData[nodeName];
		const { source = unsupported(), metadata } = runs[runIndex];
		const previousNode = source[0]?.previousNode;
		if (!metadata?.nodeWasResumed || !previousNode) return source;
		const inputs = this.inputsOf(nodeName).filter((one) => one.previousNode === previousNode);
		const earlier = runs
			.slice(0, runIndex)
			.filter((run) => run?.source[0]?.previousNode === previousNode);
		const input = inputs[earlier.length];
		// Two outputs of one run can reach the agent in either order.
		const isClear =
			inputs.filter((one) => one.previousNodeRun === input?.previousNodeRun).length === 1;
		return isClear ? [input] : undefined;
	}

	/** Every output that has brought items to a node's main input. */
	private inputsOf(nodeName: string): ISourceData[] {
		const connections = this.workflow.connectionsByDestinationNode?.[nodeName]?.main?.[0] ?? [];
		return connections.flatMap(({ node: previousNode, index: previousNodeOutput }) =>
			(this.results.runData[previousNode] ?? []).flatMap((run, previousNodeRun) =>
				run?.data?.main?.[previousNodeOutput]?.length
					? { previousNode, previousNodeOutput, previousNodeRun }
					: [],
			),
		);
	}

	/** Gives the same objects each time, so that callers can remember what they found for a step. */
	outputAt(source: ISourceData | null | undefined): Step[] {
		if (!source) return [];
		const { previousNode: nodeName, previousNodeRun = 0, previousNodeOutput = 0 } = source;
		const key = `${previousNodeRun} ${previousNodeOutput} ${nodeName}`;
		if (!this.outputs.has(key)) {
			const run = this.results.runData[nodeName]?.[previousNodeRun];
			const items = run ? run.data?.main?.[previousNodeOutput] : this.results.pinData?.[nodeName];
			const sources = run ? this.sourcesOf(nodeName, previousNodeRun) : [];
			const node = this.workflow.getNode(nodeName) ?? undefined;
			const steps = items?.map((item, position) => {
				const origin = run && { run, output: previousNodeOutput, position };
				return { item, nodeName, node, sources, origin };
			});
			this.outputs.set(key, steps ?? []);
		}
		return this.outputs.get(key)!;
	}
}

/** An older agent keeps all of a call's results in one item's `response`. */
function toolResults(node: INode, item: INodeExecutionData): Step[] {
	const { response } = item.json;
	const items = Array.isArray(response) ? response.map((json) => ({ json: Object(json) })) : [item];
	return items.map((one) => ({
		item: one,
		nodeName: node.name,
		node,
		sources: [],
		isShownToAgent: true,
	}));
}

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

/** An item, and the run of the node that gave it. */
export interface Step {
	item: INodeExecutionData;
	nodeName: string;
	/** Where each input of that run came from. Empty for a trigger, and undefined if in doubt. */
	sources: Array<ISourceData | null> | undefined;
}

type Results = Partial<IRunExecutionData['resultData']>;

/**
 * The items of an execution and how they are paired. n8n's public `$('Node').item` looks for one
 * named node, and ignores a branch that is ambiguous. So this reads the run data, which is internal.
 */
export class Pairing {
	private readonly results: Results;
	private readonly steps = new Map<string, Step[]>();
	private readonly workflow?: Workflow;

	constructor(private readonly host: IExecuteFunctions) {
		const internals = host as { runExecutionData?: IRunExecutionData; workflow?: Workflow };
		this.results = internals.runExecutionData?.resultData ?? {};
		this.workflow = internals.workflow;
	}

	/** An input item, as the node before gave it. For a tool, the item that its agent works on. */
	input(index: number): Step[] {
		const item = this.host.getInputData()[index];
		const { source, metadata } = this.host.getExecuteData();
		const from = source?.main?.[0];
		// An older agent does not tell its tools which of its items it is at.
		if (this.host.isToolExecution()) return this.outputAt(from);
		const steps =
			from && metadata?.preservedSourceOverwrite
				? this.agentItems(from.previousNode, metadata.preservedSourceOverwrite, item.json)
				: this.outputAt(from).slice(index, index + 1);
		return steps.length > 0 ? steps : [{ item, nodeName: '', sources: [] }];
	}

	/** The items from which a step's item was made, or `undefined` if its node did not tell. */
	before({ item, sources }: Step): Step[] | undefined {
		if (sources?.every((source) => !source)) return [];
		const steps = [item.pairedItem ?? []].flat().flatMap((entry) => {
			const pair: IPairedItemData = typeof entry === 'number' ? { item: entry } : entry;
			return this.outputAt(pair.sourceOverwrite ?? sources?.[pair.input ?? 0])[pair.item] ?? [];
		});
		return steps.length > 0 ? steps : undefined;
	}

	/** `getParentNodes` would not do, as a tool has no parents. */
	node(name: string): INode | undefined {
		return this.workflow?.getNode(name) ?? undefined;
	}

	/** All that the wanted nodes have given so far, on their main outputs or to an agent. */
	*given(to: 'main' | 'agent', isWanted: (node: INode) => boolean): Iterable<Step> {
		for (const [nodeName, runs] of Object.entries(this.results.runData ?? {})) {
			const node = this.node(nodeName);
			if (!node || !isWanted(node)) continue;
			for (const [previousNodeRun, run] of runs.entries()) {
				if (to === 'agent') {
					yield* toolResults(run).map((item) => ({ item, nodeName, sources: [] }));
					continue;
				}
				for (const previousNodeOutput of run?.data?.main?.keys() ?? []) {
					yield* this.outputAt({ previousNode: nodeName, previousNodeRun, previousNodeOutput });
				}
			}
		}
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
			yield* this.given('main', ({ name }) => names.has(name));
			if (!level.every((step) => this.before(step)?.every((one) => keeps(step, one)))) return;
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
		const call = this.results.runData?.[this.host.getNode().name]?.[runIndex];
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
		const runs = this.results.runData![nodeName];
		const { source = [], metadata } = runs[runIndex];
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
		const connections = this.workflow?.connectionsByDestinationNode?.[nodeName]?.main?.[0] ?? [];
		return connections.flatMap(({ node: previousNode, index: previousNodeOutput }) =>
			(this.results.runData?.[previousNode] ?? []).flatMap((run, previousNodeRun) =>
				run?.data?.main?.[previousNodeOutput]?.length
					? { previousNode, previousNodeOutput, previousNodeRun }
					: [],
			),
		);
	}

	/** Gives the same objects each time, so that callers can remember what they found for a step. */
	private outputAt(source: ISourceData | null | undefined): Step[] {
		if (!source) return [];
		const { previousNode: nodeName, previousNodeRun = 0, previousNodeOutput = 0 } = source;
		const key = `${previousNodeRun} ${previousNodeOutput} ${nodeName}`;
		if (!this.steps.has(key)) {
			const run = this.results.runData?.[nodeName]?.[previousNodeRun];
			const items = run ? run.data?.main?.[previousNodeOutput] : this.results.pinData?.[nodeName];
			const sources = run ? this.sourcesOf(nodeName, previousNodeRun) : [];
			this.steps.set(key, items?.map((item) => ({ item, nodeName, sources })) ?? []);
		}
		return this.steps.get(key)!;
	}
}

/** An older agent keeps all of a call's results in one item's `response`. */
function toolResults(run: ITaskData | undefined): INodeExecutionData[] {
	return (run?.data?.ai_tool?.[0] ?? []).flatMap((item) => {
		const { response } = item.json;
		return Array.isArray(response) ? response.map((json) => ({ json: Object(json) })) : [item];
	});
}

import { isDeepStrictEqual } from 'node:util';
import type {
	IDataObject,
	IExecuteFunctions,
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
	/** Where each input of that run came from. Empty for a node that starts a workflow. */
	sources: Array<ISourceData | null>;
}

type Results = Partial<IRunExecutionData['resultData']>;

/**
 * The items of an execution and how they are paired. n8n's public `$('Node').item` looks for one
 * named node, and ignores a branch that is ambiguous. So this reads the run data, which is internal.
 */
export class Pairing {
	private readonly results: Results;
	private readonly steps = new Map<string, Step[]>();

	constructor(private readonly host: IExecuteFunctions) {
		const { runExecutionData } = host as { runExecutionData?: IRunExecutionData };
		this.results = runExecutionData?.resultData ?? {};
	}

	/** An input item, as the node before gave it. For a tool, the item that its agent works on. */
	input(index: number): Step[] {
		const item = this.host.getInputData()[index];
		const { source, metadata } = this.host.getExecuteData();
		const agentSource = metadata?.preservedSourceOverwrite;
		const given = this.outputAt(agentSource ?? source?.main?.[0]);
		// An older agent does not tell its tools which of its items it is at.
		if (this.host.isToolExecution()) return given;
		const steps = agentSource ? this.agentItems(given, item.json) : given.slice(index, index + 1);
		return steps.length > 0 ? steps : [{ item, nodeName: '', sources: [] }];
	}

	/** The items from which a step's item was made, or `undefined` if its node did not tell. */
	before({ item, sources }: Step): Step[] | undefined {
		if (!sources.some(Boolean)) return [];
		const steps = [item.pairedItem ?? []].flat().flatMap((entry) => {
			const pair: IPairedItemData = typeof entry === 'number' ? { item: entry } : entry;
			return this.outputAt(pair.sourceOverwrite ?? sources[pair.input ?? 0])[pair.item] ?? [];
		});
		return steps.length > 0 ? steps : undefined;
	}

	/** `getParentNodes` would not do, as a tool has no parents. */
	nodeType(nodeName: string): string {
		return (this.host as { workflow?: Workflow }).workflow?.getNode(nodeName)?.type ?? '';
	}

	/** All that any node has given so far, an agent's tools included. */
	*all(): Iterable<Step> {
		for (const [nodeName, runs] of Object.entries(this.results.runData ?? {})) {
			for (const [previousNodeRun, run] of runs.entries()) {
				for (const previousNodeOutput of run?.data?.main?.keys() ?? []) {
					yield* this.outputAt({ previousNode: nodeName, previousNodeRun, previousNodeOutput });
				}
				for (const item of toolResults(run)) yield { item, nodeName, sources: [] };
			}
		}
	}

	/**
	 * n8n pairs every tool call with the agent's first item. But it gives the tool the fields of the
	 * right item, with the model's arguments written over them.
	 */
	private agentItems(candidates: Step[], toolInput: IDataObject): Step[] {
		const runIndex = this.host.getWorkflowDataProxy(0).$runIndex as number;
		const call = this.results.runData?.[this.host.getNode().name]?.[runIndex];
		const written = { ...call?.inputOverride?.ai_tool?.[0]?.[0]?.json, toolCallId: '' };
		return candidates.filter(({ item: { json } }) =>
			Object.keys(json).every(
				(name) => name in written || isDeepStrictEqual(json[name], toolInput[name]),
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
			const sources = run?.source ?? [];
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

import type * as N8nCore from 'n8n-core';
import type { IDataObject, IExecuteFunctions, INode, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { n8nInternal } from './internals';

interface ToolCall {
	node: INode;
	/** What the model wrote. */
	input: IDataObject;
	/** The item that the agent works on. */
	agentItem?: IDataObject;
}

interface CallMetadata {
	itemIndex?: number;
	hitl?: { gatedToolNodeName: string; originalInput: IDataObject };
}

/** The call that a Human Review node is asked about. The agent waits on the stack with its calls. */
export function reviewedTool(host: IExecuteFunctions, callId: string): ToolCall {
	const { runExecutionData, workflow } = host as N8nCore.ExecuteContext;
	for (const { metadata, data } of runExecutionData.executionData!.nodeExecutionStack) {
		const call = metadata?.subNodeExecutionData?.actions.find(({ action }) => action.id === callId);
		const { hitl, itemIndex = 0 } = (call?.action.metadata ?? {}) as CallMetadata;
		const node = hitl && workflow.getNode(hitl.gatedToolNodeName);
		if (node)
			return { node, input: hitl.originalInput, agentItem: data.main[0]?.[itemIndex]?.json };
	}
	const message = 'This n8n does not show the tool call that is to be reviewed';
	throw new MailError('HOST_UNSUPPORTED', message, {
		advice: 'Use an AI Agent of version 3 or later.',
	});
}

/** Runs the tool as n8n would after an approval, but with these parameters, and records nothing. */
export async function runReviewedTool(
	host: IExecuteFunctions,
	call: ToolCall,
	parameters: INode['parameters'],
): Promise<INodeExecutionData[]> {
	const { workflow, additionalData, runExecutionData: run } = host as N8nCore.ExecuteContext;
	const node = { ...call.node, parameters };
	const [item] = host.getInputData();
	const json = { ...call.agentItem, ...call.input, toolCallId: item.json.toolCallId };
	const items = [{ ...item, json }];
	const data = { main: [items] };
	// n8n lays out a tool's run in advance, with the input that `$fromAI` reads.
	const toolRun = { inputOverride: { ai_tool: [[{ json: call.input }]] } } as never;
	const runData = { ...run.resultData.runData, [node.name]: [toolRun] };
	const contextData = structuredClone(run.executionData!.contextData);
	const executionData = { ...run.executionData!, contextData };
	const copy = { ...run, resultData: { ...run.resultData, runData }, executionData };
	const Context = n8nInternal<typeof N8nCore.ExecuteContext>('ExecuteContext');
	const entry = { ...host.getExecuteData(), node, data };
	const context = new Context(
		workflow,
		node,
		additionalData,
		host.getMode(),
		copy,
		0,
		items,
		data,
		entry,
		[],
		host.getExecutionCancelSignal(),
	);
	const type = workflow.nodeTypes.getByNameAndVersion(node.type, node.typeVersion);
	return ((await type.execute!.call(context)) as INodeExecutionData[][])[0];
}

// The network of one flight in ns-3: 802.11g, IP, and its own AODV or OLSR.
//
// The harness owns the world and the scores. For each step it writes the mean power and fading of
// every link, and the packets to send; when asked, this program answers with what has happened to
// them. The records are those of program.py, in this machine's byte order.
#include <cstdio>
#include <ctime>
#include <map>
#include <vector>

#include "ns3/aodv-helper.h"
#include "ns3/arp-cache.h"
#include "ns3/command-line.h"
#include "ns3/constant-position-mobility-model.h"
#include "ns3/double.h"
#include "ns3/error-rate-model.h"
#include "ns3/flow-id-tag.h"
#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-address-helper.h"
#include "ns3/ipv4-interface.h"
#include "ns3/olsr-helper.h"
#include "ns3/propagation-delay-model.h"
#include "ns3/propagation-loss-model.h"
#include "ns3/rng-seed-manager.h"
#include "ns3/string.h"
#include "ns3/traffic-control-helper.h"
#include "ns3/udp-socket-factory.h"
#include "ns3/wifi-mac.h"
#include "ns3/wifi-net-device.h"
#include "ns3/wifi-psdu.h"
#include "ns3/yans-wifi-helper.h"

using namespace ns3;

enum Kind : uint32_t { QUEUED, ARRIVED, ACKNOWLEDGED, FAILED, DATA_AIR, ACK_AIR, CONTROL_AIR };

#pragma pack(push, 1)
struct Step { double until; uint32_t packets; bool wantsAnswer; };
struct Answer { double cpuSeconds; uint32_t events; };
struct Departure { double at; uint32_t packet, source, sink; };
struct Happening { Kind kind; uint32_t node, peer, packet; double seconds; };
#pragma pack(pop)

// Powers are given relative to the sensitivity, so any value serves. This one puts the harness's
// noise, 9 dB below it, at ns-3's default.
const double SENSITIVITY_DBM = -85;
const double NEEDED_SINR = 3.162;
const uint32_t LARGE_FRAME_BYTES = 636;
const uint16_t PORT = 9000;

static uint32_t count, payloadBytes;
static std::vector<float> marginDb, nakagamiM;
static std::vector<Happening> events;
static std::map<Mac48Address, uint32_t> nodeAt;
static std::vector<bool> lastSentData;
static double unicastPenaltyDb, largePenaltyDb, penaltyOfFrameDb;

class GivenLoss : public PropagationLossModel {
  Ptr<GammaRandomVariable> gamma = CreateObject<GammaRandomVariable>();

  // A node stands as many metres east as its number.
  double DoCalcRxPower(double, Ptr<MobilityModel> from, Ptr<MobilityModel> to) const override {
    size_t link = from->GetPosition().x * count + to->GetPosition().x;
    double m = nakagamiM[link];
    double fadeDb = m ? 10 * log10(gamma->GetValue(m, 1 / m)) : 0;
    return SENSITIVITY_DBM + marginDb[link] + fadeDb - penaltyOfFrameDb;
  }
  int64_t DoAssignStreams(int64_t) override { return 0; }
};

// As in the harness, a frame needs the same ratio at any bit rate. ns-3's own tables would shrink
// the range of fast rates, and the routers would then not be flying the same radio.
class ThresholdErrors : public ErrorRateModel {
 public:
  static TypeId GetTypeId() {
    static TypeId id =
        TypeId("ThresholdErrors").SetParent<ErrorRateModel>().AddConstructor<ThresholdErrors>();
    return id;
  }

 private:
  double DoGetChunkSuccessRate(WifiMode, const WifiTxVector&, double sinr, uint64_t, uint8_t,
                               WifiPpduField, uint16_t) const override {
    return sinr >= NEEDED_SINR;
  }
};
NS_OBJECT_ENSURE_REGISTERED(ThresholdErrors);

static void Note(Kind kind, uint32_t node, uint32_t peer, Ptr<const Packet> packet) {
  FlowIdTag tag;
  if (packet->PeekPacketTag(tag))
    events.push_back({kind, node, peer, tag.GetFlowId(), Simulator::Now().GetSeconds()});
}

static void OnPacket(Kind kind, uint32_t node, Ptr<const Packet> packet) {
  Note(kind, node, 0, packet);
}

static void OnAcknowledged(uint32_t node, Ptr<const WifiMpdu> frame) {
  Note(ACKNOWLEDGED, node, nodeAt[frame->GetHeader().GetAddr1()], frame->GetPacket());
}

static void OnDropped(uint32_t node, WifiMacDropReason reason, Ptr<const WifiMpdu> frame) {
  if (reason == WIFI_MAC_DROP_REACHED_RETRY_LIMIT)
    Note(FAILED, node, nodeAt[frame->GetHeader().GetAddr1()], frame->GetPacket());
}

static void OnAir(uint32_t node, WifiConstPsduMap frames, WifiTxVector how, double) {
  auto frame = frames.begin()->second;
  // The channel asks for this frame's losses next.
  double largeDb = frame->GetSize() > LARGE_FRAME_BYTES ? largePenaltyDb : 0;
  penaltyOfFrameDb = frame->GetAddr1().IsGroup() ? 0 : unicastPenaltyDb + largeDb;
  Kind kind;
  if (frame->GetHeader(0).IsAck()) {
    kind = lastSentData[nodeAt[frame->GetAddr1()]] ? ACK_AIR : CONTROL_AIR;
  } else {
    FlowIdTag tag;
    lastSentData[node] = frame->GetPayload(0)->PeekPacketTag(tag);
    kind = lastSentData[node] ? DATA_AIR : CONTROL_AIR;
  }
  Time duration = WifiPhy::CalculateTxDuration(frames, how, WIFI_PHY_BAND_2_4GHZ);
  events.push_back({kind, node, 0, 0, duration.GetSeconds()});
}

static NetDeviceContainer InstallRadios(NodeContainer nodes, std::string unicast,
                                        std::string broadcast) {
  auto channel = CreateObject<YansWifiChannel>();
  channel->SetPropagationDelayModel(CreateObject<ConstantSpeedPropagationDelayModel>());
  channel->SetPropagationLossModel(CreateObject<GivenLoss>());
  YansWifiPhyHelper phy;
  phy.SetChannel(channel);
  phy.SetErrorRateModel("ThresholdErrors");
  phy.Set("CcaSensitivity", DoubleValue(SENSITIVITY_DBM));
  phy.SetPreambleDetectionModel("ns3::ThresholdPreambleDetectionModel", "MinimumRssi",
                                DoubleValue(SENSITIVITY_DBM));
  WifiHelper wifi;
  wifi.SetStandard(WIFI_STANDARD_80211g);
  wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager", "DataMode", StringValue(unicast),
                               "ControlMode", StringValue(broadcast), "NonUnicastMode",
                               StringValue(broadcast));
  WifiMacHelper adHoc;
  adHoc.SetType("ns3::AdhocWifiMac");
  return wifi.Install(phy, adHoc, nodes);
}

static void Watch(uint32_t node, Ptr<WifiNetDevice> radio) {
  nodeAt[Mac48Address::ConvertFrom(radio->GetAddress())] = node;
  auto mac = radio->GetMac();
  mac->TraceConnectWithoutContext("MacTx", MakeBoundCallback(&OnPacket, QUEUED, node));
  mac->TraceConnectWithoutContext("MacRx", MakeBoundCallback(&OnPacket, ARRIVED, node));
  mac->TraceConnectWithoutContext("AckedMpdu", MakeBoundCallback(&OnAcknowledged, node));
  mac->TraceConnectWithoutContext("DroppedMpdu", MakeBoundCallback(&OnDropped, node));
  radio->GetPhy()->TraceConnectWithoutContext("PhyTxPsduBegin", MakeBoundCallback(&OnAir, node));
}

// No packet waits for ARP. AODV hears of a broken link only if its entry is marked permanent.
static void PinNeighbours(Ptr<Node> node, NetDeviceContainer radios, Ipv4InterfaceContainer mesh) {
  auto cache = node->GetObject<Ipv4L3Protocol>()->GetInterface(1)->GetArpCache();
  for (uint32_t other = 0; other < count; other++) {
    auto entry = cache->Add(mesh.GetAddress(other));
    entry->SetMacAddress(radios.Get(other)->GetAddress());
    entry->MarkPermanent();
  }
}

static Ipv4InterfaceContainer InstallRouting(NodeContainer nodes, NetDeviceContainer radios,
                                             std::string protocol) {
  InternetStackHelper internet;
  internet.SetIpv6StackInstall(false);
  if (protocol == "aodv") internet.SetRoutingHelper(AodvHelper());
  else internet.SetRoutingHelper(OlsrHelper());
  internet.Install(nodes);
  auto mesh = Ipv4AddressHelper("10.77.0.0", "255.255.255.0").Assign(radios);
  TrafficControlHelper().Uninstall(radios);
  return mesh;
}

static void Discard(Ptr<Socket> socket) {
  while (socket->Recv()) continue;
}

static Ptr<Socket> OpenSocket(Ptr<Node> node) {
  auto socket = Socket::CreateSocket(node, UdpSocketFactory::GetTypeId());
  socket->Bind(InetSocketAddress(PORT));
  socket->SetRecvCallback(MakeCallback(&Discard));
  return socket;
}

static void Send(Ptr<Socket> socket, Ipv4Address to, uint32_t number) {
  auto packet = Create<Packet>(payloadBytes);
  packet->AddPacketTag(FlowIdTag(number));
  socket->SendTo(packet, 0, InetSocketAddress(to, PORT));
}

template <typename T>
static bool Read(T* into, size_t many = 1) {
  return fread(into, sizeof(T), many, stdin) == many;
}

static bool RunStep(const std::vector<Ptr<Socket>>& sockets, const Ipv4InterfaceContainer& mesh) {
  Step step;
  if (!Read(&step) || !Read(marginDb.data(), count * count) ||
      !Read(nakagamiM.data(), count * count))
    return false;
  for (Departure each; step.packets-- && Read(&each);)
    Simulator::ScheduleWithContext(each.source, Seconds(each.at) - Simulator::Now(), &Send,
                                   sockets[each.source], mesh.GetAddress(each.sink),
                                   uint32_t(each.packet));
  Simulator::Stop(Seconds(step.until) - Simulator::Now());
  Simulator::Run();
  if (!step.wantsAnswer) return true;
  Answer answer{double(clock()) / CLOCKS_PER_SEC, uint32_t(events.size())};
  fwrite(&answer, sizeof answer, 1, stdout);
  fwrite(events.data(), sizeof(Happening), events.size(), stdout);
  events.clear();
  return fflush(stdout) == 0;
}

int main(int argc, char** argv) {
  std::string protocol, unicast, broadcast;
  CommandLine line;  // which also takes --RngRun, and any attribute as --ns3::Type::Name=VALUE
  line.AddValue("protocol", "aodv or olsr", protocol);
  line.AddValue("nodes", "how many", count);
  line.AddValue("bytes", "of each packet's payload", payloadBytes);
  line.AddValue("unicast", "a Wi-Fi mode", unicast);
  line.AddValue("broadcast", "a Wi-Fi mode", broadcast);
  line.AddValue("unicastPenalty", "in dB", unicastPenaltyDb);
  line.AddValue("largePenalty", "in dB", largePenaltyDb);
  line.Parse(argc, argv);
  marginDb.resize(count * count);
  nakagamiM.resize(count * count);
  lastSentData.resize(count);

  NodeContainer nodes(count);
  for (uint32_t node = 0; node < count; node++) {
    auto place = CreateObject<ConstantPositionMobilityModel>();
    place->SetPosition(Vector(node, 0, 0));
    nodes.Get(node)->AggregateObject(place);
  }
  auto radios = InstallRadios(nodes, unicast, broadcast);
  auto mesh = InstallRouting(nodes, radios, protocol);
  std::vector<Ptr<Socket>> sockets;
  for (uint32_t node = 0; node < count; node++) {
    Watch(node, DynamicCast<WifiNetDevice>(radios.Get(node)));
    PinNeighbours(nodes.Get(node), radios, mesh);
    sockets.push_back(OpenSocket(nodes.Get(node)));
  }
  while (RunStep(sockets, mesh)) continue;
  Simulator::Destroy();
}

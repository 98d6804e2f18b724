// The `video` scenario in ns-3 with OLSR, for timing. Usage: ns3_olsr TRACE.csv FLOWS SECONDS
#include <fstream>
#include <iostream>

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/mobility-module.h"
#include "ns3/olsr-helper.h"
#include "ns3/traffic-control-helper.h"
#include "ns3/yans-wifi-helper.h"

using namespace ns3;

static unsigned long sent = 0, received = 0;

static void SendEvery4ms(Ptr<Socket> socket) {
  socket->Send(Create<Packet>(1000));
  sent++;
  Simulator::Schedule(MilliSeconds(4), &SendEvery4ms, socket);
}

static void Count(Ptr<Socket> socket) {
  while (socket->Recv()) received++;
}

static NodeContainer NodesOfTrace(const char* path) {
  NodeContainer nodes;
  std::ifstream rows(path);
  std::string header;
  std::getline(rows, header);
  double time;
  unsigned index;
  char comma;
  Vector place;
  while (rows >> time >> comma >> index >> comma >> place.x >> comma >> place.y >> comma >> place.z) {
    while (index >= nodes.GetN()) {
      nodes.Create(1);
      nodes.Get(nodes.GetN() - 1)->AggregateObject(CreateObject<WaypointMobilityModel>());
    }
    nodes.Get(index)->GetObject<WaypointMobilityModel>()->AddWaypoint({Seconds(time), place});
  }
  return nodes;
}

static NetDeviceContainer InstallRadios(NodeContainer nodes) {
  YansWifiChannelHelper channel;
  channel.SetPropagationDelay("ns3::ConstantSpeedPropagationDelayModel");
  channel.AddPropagationLoss("ns3::LogDistancePropagationLossModel", "Exponent", DoubleValue(2.75),
                             "ReferenceLoss", DoubleValue(40.05));
  YansWifiPhyHelper phy;
  phy.SetChannel(channel.Create());
  for (auto power : {"TxPowerStart", "TxPowerEnd"}) phy.Set(power, DoubleValue(20));
  phy.Set("CcaSensitivity", DoubleValue(-85));
  phy.SetPreambleDetectionModel("ns3::ThresholdPreambleDetectionModel", "MinimumRssi", DoubleValue(-85));
  WifiHelper wifi;
  wifi.SetStandard(WIFI_STANDARD_80211g);
  StringValue slow("ErpOfdmRate6Mbps"), fast("ErpOfdmRate12Mbps");
  wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager", "DataMode", fast, "ControlMode", slow,
                               "NonUnicastMode", slow);
  WifiMacHelper adHoc;
  adHoc.SetType("ns3::AdhocWifiMac");
  return wifi.Install(phy, adHoc, nodes);
}

int main(int, char** argv) {
  NodeContainer nodes = NodesOfTrace(argv[1]);
  NetDeviceContainer radios = InstallRadios(nodes);
  InternetStackHelper internet;
  internet.SetIpv6StackInstall(false);
  internet.SetRoutingHelper(OlsrHelper());
  internet.Install(nodes);
  auto addresses = Ipv4AddressHelper("10.77.0.0", "255.255.255.0").Assign(radios);
  TrafficControlHelper().Uninstall(radios);
  NeighborCacheHelper().PopulateNeighborCache(addresses);

  for (int flow = 0; flow < std::stoi(argv[2]); flow++) {
    auto sink = Socket::CreateSocket(nodes.Get(2 * flow + 1), UdpSocketFactory::GetTypeId());
    sink->Bind(InetSocketAddress(9000));
    sink->SetRecvCallback(MakeCallback(&Count));
    auto source = Socket::CreateSocket(nodes.Get(2 * flow), UdpSocketFactory::GetTypeId());
    source->Connect(InetSocketAddress(addresses.GetAddress(2 * flow + 1), 9000));
    Simulator::ScheduleWithContext(2 * flow, MicroSeconds(700 * flow), &SendEvery4ms, source);
  }
  Simulator::Stop(Seconds(std::stod(argv[3])));
  Simulator::Run();
  std::cout << received << " of " << sent << " packets arrived\n";
  Simulator::Destroy();
}
